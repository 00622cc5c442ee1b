"""From a sample of borrowers to a model: splits, folds, the walk over delta, the search. No I/O."""
