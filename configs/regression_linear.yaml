# Linear support vector regression.
# Run it with: svmscore train --config configs/regression_linear.yaml
task: regression
data:
  path: ../data/sample/recoveries.csv
  target: lgd
features:
  numeric: standard
model:
  kernel: linear
  epsilon: 0.1                # the textbook 1.5 is wider than a loss rate's range: constant scores
