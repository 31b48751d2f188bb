# The lattice paper's figure 9: uniform and adaptive key frames. by_source.key is the AP on the key frames.
#   vodbench run jobs/experiments/lattice_keys.yaml --data /data/ILSVRC2015
detectors:
  frcnn: {kind: torchvision, weights: ../../weights/imagenet_vid_lattice/faster-rcnn.safetensors}
methods:
  - {method: interpolation, detector: frcnn, interval: [8, 16, 24, 32, 48], keys: [uniform, adaptive]}
  - {method: lattice, name: ST-Lattice, detector: frcnn, interval: [8, 16, 24, 32, 48], keys: [uniform, adaptive], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/pru.safetensors}
