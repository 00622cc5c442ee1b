"""A module for each command, with its options and the order of its steps. Heavy imports wait until it runs."""
