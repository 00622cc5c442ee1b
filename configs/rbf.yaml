# The exact RBF kernel, fitted by libsvm, for up to 50,000 rows.
# Run it with: svmscore train --config configs/rbf.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
split:
  test_size: 0.8              # libsvm is slow, so this trains on a fifth of the rows
features:
  numeric: standard
model:
  kernel: rbf
  gamma: scale                # the textbook gamma 5 with C 0.001 gives constant scores on this data
  C: 0.1
  delta: balanced
