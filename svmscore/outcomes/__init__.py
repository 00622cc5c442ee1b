"""Which loans defaulted: the file of outcomes, and its join to the applications."""
