"""Cells to typed columns: numbers, categories and dates."""
