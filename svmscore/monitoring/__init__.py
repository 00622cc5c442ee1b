"""Whether a live model still works on a later book. This is the work of `validate`."""
