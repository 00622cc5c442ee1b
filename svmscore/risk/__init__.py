"""Groups, calibration and validation statistics, on arrays of scores and outcomes."""
