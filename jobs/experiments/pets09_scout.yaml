# Scout against every causal method on PETS09, with the weights of the three recipes jobs/recipes/pets09*.yaml.
#   vodbench run jobs/experiments/pets09_scout.yaml --data PETS09
detectors:
  d0: {weights: ../../weights/pets09/d0.safetensors}
  plain: {weights: ../../weights/pets09_salisa/d0-longer.safetensors}
  zoomed: {weights: ../../weights/pets09_salisa/d0-salisa.safetensors}
methods:
  - method: [copy, kalman, box_flow]
    detector: d0
    interval: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
  - {method: [two_detector, dff], detector: d0, light_detector: plain, interval: &intervals [8, 12, 16, 24, 32]}
  - {name: siamfc, method: siamfc, detector: d0, interval: *intervals, weights: ../../weights/pets09/siamfc.safetensors}
  - {name: SALISA, method: salisa, detector: d0, light_detector: zoomed, interval: *intervals, tau: 0.3,
     weights: ../../weights/pets09_salisa/d0-salisa.safetensors}
  - &scout {name: scout, method: scout, detector: d0, interval: 16, corrections: 2, weights: ../../weights/pets09/lattice.safetensors}
  - {<<: *scout, name: scout without corrections, corrections: 0}
  - {name: scout with the shipped weights, method: scout, detector: d0, interval: 16, corrections: 2, least_agreement: [0.88, 0]}
