"""The scikit-learn estimators, which train and score data frames as the command line does files."""
