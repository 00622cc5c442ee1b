"""Support vector machines on plain arrays: maps, kernels, the solver and its certificate."""
