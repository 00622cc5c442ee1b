"""From a monthly history of loans to a file of outcomes. This is the work of the `outcomes` command."""
