"""A saved model with the same scores, but new PDs or a new policy."""
