"""The development report: a file for each of its sections."""
