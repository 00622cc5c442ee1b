"""Measurements of speed, accuracy and reliability. Run each through its `make` target."""
