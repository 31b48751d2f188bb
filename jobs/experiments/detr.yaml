# Every method that DETR-R50 can serve, with its COCO weights. It needs no training, and suits any data set.
#   vodbench run jobs/experiments/detr.yaml --data PATH
detectors:
  detr: {kind: transformers, model: facebook/detr-resnet-50, size: 768x576}
  detr_small: {kind: transformers, model: facebook/detr-resnet-50, size: 384x288}
methods:
  - {method: per_frame, detector: [detr, detr_small]}
  - method: [copy, kalman, interpolation, box_flow, siamfc, scout, lattice, two_detector, salisa]
    detector: detr
    light_detector: detr_small
    interval: [4, 8, 16]
