# For: svmscore tune --grid configs/grid.yaml
# Every combination is tried. A bare key is model.KEY; features keys take their prefix.
C: [2e-4, auto, 4e-3]
delta: [6, 9, balanced]
features.ramps: [0, 8]
