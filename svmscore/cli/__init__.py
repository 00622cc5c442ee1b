"""One module a command: parse, call a workflow, render. Heavy imports wait until a command runs."""
