# The baselines on PETS09, with the detector of jobs/recipes/pets09.yaml.
#   vodbench run jobs/experiments/pets09.yaml --data PETS09
detectors:
  d0: {weights: ../../weights/pets09/d0.safetensors}
methods:
  - {method: per_frame, detector: d0}
  - {method: [copy, kalman, interpolation], detector: d0, interval: [2, 4, 8]}
