"""From a dataset to a model, with no reading or writing. `develop.py` tells the story."""
