# Every method on ImageNet-VID's val split, with the weights of jobs/recipes/imagenet_vid.yaml.
#   vodbench run jobs/experiments/imagenet_vid.yaml --data /data/ILSVRC2015
detectors:
  d0: {weights: ../../weights/imagenet_vid/d0-longer.safetensors}
  d1: {weights: ../../weights/imagenet_vid/d1.safetensors}
  d0_salisa: {weights: ../../weights/imagenet_vid/d0-salisa.safetensors}
methods:
  - {method: per_frame, detector: [d0, d1]}
  - method: [copy, kalman, interpolation, box_flow, dff, two_detector]
    detector: d1
    light_detector: d0
    interval: &intervals [2, 4, 8, 16]
  - {name: SALISA, method: salisa, detector: d1, light_detector: d0_salisa, interval: *intervals,
     weights: ../../weights/imagenet_vid/d0-salisa.safetensors}
  - {name: SiamFC thin, method: siamfc, detector: d1, interval: *intervals,
     weights: ../../weights/imagenet_vid/siamfc-thin.safetensors}
  - {name: SiamFC AlexNet, method: siamfc, detector: d1, interval: *intervals,
     weights: ../../weights/imagenet_vid/siamfc-alexnet.safetensors}
  - {name: DFF network, method: dff, detector: d1, interval: *intervals, flow: network,
     weights: ../../weights/imagenet_vid/d1-flow.safetensors}
  - {name: lattice thin, method: lattice, detector: d1, interval: *intervals, weights: &thin ../../weights/imagenet_vid/lattice.safetensors}
  - {name: scout, method: scout, detector: d1, interval: [8, 16, 32], weights: *thin}
