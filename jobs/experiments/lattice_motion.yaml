# The lattice paper's figure 7: ways to propagate. Its figures are each row's by_node.middle and middle_by_motion.
#   vodbench run jobs/experiments/lattice_motion.yaml --data /data/ILSVRC2015
detectors:
  frcnn: {kind: torchvision, weights: ../../weights/imagenet_vid_lattice/faster-rcnn.safetensors}
methods:
  - {method: [per_frame, interpolation], detector: frcnn, interval: [2, 4, 8, 12, 16, 24]}
  - {method: lattice, name: motion history, detector: frcnn, interval: [2, 4, 8, 12, 16, 24], stages: 1, refine: false, min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/pru.safetensors}
  - {method: lattice, name: RGB difference, detector: frcnn, interval: [2, 4, 8, 12, 16, 24], stages: 1, refine: false, min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/rgb-difference.safetensors}
