# The RBF kernel on our own solver, approximated by landmarks. It suits any number of rows.
# Run it with: svmscore train --config configs/rbf_landmarks.yaml
data:
  path: ../data/sample/borrowers.csv
  target: default
model:
  kernel: rbf
  landmarks: 200
  C: 0.03
