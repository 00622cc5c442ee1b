"""A file as a saved model scores it: the one scan, the `Book` of its rows, and the vetting."""
