"""From a training file and its settings to typed training and test samples. `loading.py` tells the story."""
