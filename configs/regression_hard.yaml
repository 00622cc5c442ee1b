# The flattest function that keeps every training row inside the tube.
# Run it with: svmscore train --config configs/regression_hard.yaml
task: regression
data:
  path: ../data/sample/recoveries.csv
  target: lgd
model:
  margin: hard
  epsilon: 0.38               # too narrow a tube is exit 3
