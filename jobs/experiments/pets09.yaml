# The baselines on PETS09, with the weights of jobs/recipes/pets09.yaml.
#   vodbench run jobs/experiments/pets09.yaml --data PETS09
detectors:
  d0: {weights: ../../weights/pets09/d0.safetensors}
methods:
  - {method: per_frame, detector: d0}
  - {method: [copy, kalman, interpolation, box_flow, dff], detector: d0, interval: [2, 4, 8]}
  - {name: siamfc, method: siamfc, detector: d0, interval: [2, 4, 8], weights: ../../weights/pets09/siamfc.safetensors}
