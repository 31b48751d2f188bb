# The baselines on UA-DETRAC's test split, with the detectors of jobs/recipes/ua_detrac.yaml.
#   vodbench run jobs/experiments/ua_detrac.yaml --data /data/UA-DETRAC
detectors:
  d0: {weights: ../../weights/ua_detrac/d0.safetensors}
  d1: {weights: ../../weights/ua_detrac/d1.safetensors}
methods:
  - {method: per_frame, detector: [d0, d1]}
  - {method: [copy, kalman, interpolation, two_detector], detector: d1, light_detector: d0, interval: [2, 4, 8, 16]}
