# Loss given default, by quadratic support vector regression.
# Run it with: svmscore train --config configs/regression.yaml
task: regression
data:
  path: ../data/sample/recoveries.csv
  target: lgd
model:
  epsilon: 0.05               # errors within this cost nothing
