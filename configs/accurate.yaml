# The quadratic SVM on the columns' ranks, where no direction is imposed. `svmscore tune` searches these options.
# Run it with: svmscore train --config configs/accurate.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
features:
  numeric: rank
  ramps: 8                    # a curve of its own for each number
model:
  loss: squared_hinge         # ranks within the non-defaulters too
  interaction: 0.35           # shrinks the second-order terms
groups:
  rule: monotone              # every group is filled, and their rates rise
