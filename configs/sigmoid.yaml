# The sigmoid kernel with scikit-learn's defaults. It is not convex, so nothing certifies the fit.
# Run it with: svmscore train --config configs/sigmoid.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
split:
  test_size: 0.8              # libsvm is slow, so this trains on a fifth of the rows
features:
  numeric: standard
model:
  kernel: sigmoid
  coef0: 0
  C: 1
  delta: balanced
