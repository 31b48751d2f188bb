# The lattice paper's table 1: designs of the unit, after T and after S. Its figures are each row's by_source.stage1.
#   vodbench run jobs/experiments/lattice_units.yaml --data /data/ILSVRC2015
detectors:
  frcnn: {kind: torchvision, weights: ../../weights/imagenet_vid_lattice/faster-rcnn.safetensors}
methods:
  - {method: lattice, name: unit a, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/pru.safetensors}
  - {method: lattice, name: unit b, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/unit-b.safetensors}
  - {method: lattice, name: unit c, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/unit-c.safetensors}
  - {method: lattice, name: unit d, detector: frcnn, interval: 24, stages: 1, min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/unit-d.safetensors}
