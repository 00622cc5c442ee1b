"""Bytes to untyped cells, with a module for each file format."""
