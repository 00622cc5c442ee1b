# Regression with the RBF kernel, fitted by libsvm.
# Run it with: svmscore train --config configs/regression_rbf.yaml
task: regression
data:
  path: ../data/sample/recoveries.csv
  target: lgd
model:
  kernel: rbf
