"""From a file of borrowers to a model: the dataset, the fit, tuning, and later recalibration."""
