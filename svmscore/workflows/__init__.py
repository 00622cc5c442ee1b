"""One function for each command. They return dataclasses and print nothing."""
