"""What each command shows: its result as blocks for a person, and as JSON and CSV for a program."""
