# The lattice on one camera, with the weights of jobs/recipes/pets09_lattice.yaml.
#   vodbench run jobs/experiments/pets09_lattice.yaml --data PETS09
detectors:
  detr: {kind: transformers, model: facebook/detr-resnet-50, size: 768x576}
methods:
  - {method: [per_frame, interpolation, lattice], detector: detr, interval: [8, 16, 24, 32]}
  - {method: interpolation, detector: detr, interval: 16, keys: [uniform, adaptive], rescore: [none, seq_nms]}
  - {method: lattice, name: tuned, detector: detr, interval: [8, 16, 24, 32], weights: ../../weights/pets09/lattice.safetensors}
  - {method: lattice, name: tuned adaptive, detector: detr, interval: 16, keys: adaptive, weights: ../../weights/pets09/lattice.safetensors}
  - {method: lattice, name: unit a, detector: detr, interval: 16, refine: [true, false], weights: ../../weights/pets09/unit-a.safetensors}
  - {method: lattice, name: unit b, detector: detr, interval: 16, weights: ../../weights/pets09/unit-b.safetensors}
  - {method: lattice, name: unit c, detector: detr, interval: 16, weights: ../../weights/pets09/unit-c.safetensors}
  - {method: lattice, name: unit d, detector: detr, interval: 16, weights: ../../weights/pets09/unit-d.safetensors}
  - {method: lattice, name: RGB difference, detector: detr, interval: 16, weights: ../../weights/pets09/rgb-difference.safetensors}
  - {method: lattice, name: no motion image, detector: detr, interval: 16, weights: ../../weights/pets09/no-motion.safetensors}
  - {method: lattice, detector: detr, interval: 16, refine: false}
  - {method: lattice, name: tuned rescored, detector: detr, interval: 16, rescore: seq_nms, weights: ../../weights/pets09/lattice.safetensors}
