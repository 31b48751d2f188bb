# The baselines on ImageNet-VID's val split, with the detectors of jobs/recipes/imagenet_vid.yaml.
#   vodbench run jobs/experiments/imagenet_vid.yaml --data /data/ILSVRC2015
detectors:
  d0: {weights: ../../weights/imagenet_vid/d0.safetensors}
  d1: {weights: ../../weights/imagenet_vid/d1.safetensors}
methods:
  - {method: per_frame, detector: [d0, d1]}
  - {method: [copy, kalman, interpolation, two_detector], detector: d1, light_detector: d0, interval: [2, 4, 8, 16]}
