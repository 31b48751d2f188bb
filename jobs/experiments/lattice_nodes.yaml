# The lattice paper's figure 5: the cost and AP of each node. See "The lattice's nodes" in the report.
#   vodbench run jobs/experiments/lattice_nodes.yaml --data /data/ILSVRC2015
detectors:
  frcnn: {kind: torchvision, weights: ../../weights/imagenet_vid_lattice/faster-rcnn.safetensors}
methods:
  - {method: interpolation, detector: frcnn, interval: 24}
  - {method: lattice, name: ST-Lattice, detector: frcnn, interval: 24, refine: [true, false], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/pru.safetensors}
