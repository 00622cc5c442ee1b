# Regression with a homogeneous quadratic kernel, on our own solver.
# Run it with: svmscore train --config configs/regression_poly.yaml
task: regression
data:
  path: ../data/sample/recoveries.csv
  target: lgd
features:
  numeric: standard
model:
  kernel: poly
  degree: 2
  coef0: 0
  C: 100
  epsilon: 0.1                # the textbook 0.5 spans a loss rate's whole range
