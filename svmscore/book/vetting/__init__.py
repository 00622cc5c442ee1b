"""Whether a scored file can be trusted. `vet.py` asks the three questions, and the other modules answer them."""
