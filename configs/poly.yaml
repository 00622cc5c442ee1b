# A cubic kernel, fitted by libsvm. Degree 2 would run on our own solver.
# Run it with: svmscore train --config configs/poly.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
split:
  test_size: 0.92             # libsvm is slow, so this trains on few rows
features:
  numeric: standard
model:
  kernel: poly
  degree: 3
  coef0: 3
  C: 5
  delta: balanced
