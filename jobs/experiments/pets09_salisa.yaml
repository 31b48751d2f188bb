# SALISA against two_detector on PETS09, with the weights of jobs/recipes/pets09.yaml and pets09_salisa.yaml.
#   vodbench run jobs/experiments/pets09_salisa.yaml --data PETS09
detectors:
  d0: {weights: ../../weights/pets09/d0.safetensors}
  plain: {weights: ../../weights/pets09_salisa/d0-longer.safetensors}
  zoomed: {weights: ../../weights/pets09_salisa/d0-salisa.safetensors}
methods:
  - {method: per_frame, detector: d0}
  - {method: two_detector, detector: d0, light_detector: plain, interval: 8}
  - {name: SALISA, method: salisa, detector: d0, light_detector: zoomed, interval: 8, tau: [0.3, 0.5],
     weights: ../../weights/pets09_salisa/d0-salisa.safetensors}
  - {name: SALISA on a detector that never saw a warp, method: salisa, detector: d0, light_detector: plain, interval: 8,
     tau: 0.3, weights: ../../weights/pets09_salisa/sampler.safetensors}
