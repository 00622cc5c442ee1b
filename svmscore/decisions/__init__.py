"""What a lender asks of a model before using it: a cut-off, a comparison, fairness, and one applicant's reasons."""
