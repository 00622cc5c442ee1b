# For: svmscore tune --grid configs/grid.yaml
# Every combination is tried. A bare key is model.KEY; features keys take their prefix.
C: [2e-3, auto, 2e-2]
delta: [6, 9, balanced]
loss: [hinge, squared_hinge]
