"""Scoring files of any size in bounded memory, with one model or several. This is the work of `bucket`."""
