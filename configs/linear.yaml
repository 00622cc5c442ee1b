# The textbook linear SVM.
# Run it with: svmscore train --config configs/linear.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
features:
  numeric: standard
model:
  kernel: linear
  C: 1
