"""A model as code for other systems."""
