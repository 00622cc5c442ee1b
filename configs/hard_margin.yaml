# A hard margin. Real borrowers are not separable (exit 3); this few, with this many terms, are.
# Run it with: svmscore train --config configs/hard_margin.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
split:
  test_size: 0.99
model:
  kernel: quadratic           # or linear
  margin: hard
