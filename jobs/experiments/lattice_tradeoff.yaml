# The lattice paper's figure 4: AP against speed. The baselines get the same rescoring, which is much of its gain.
#   vodbench run jobs/experiments/lattice_tradeoff.yaml --data /data/ILSVRC2015
detectors:
  frcnn: {kind: torchvision, weights: ../../weights/imagenet_vid_lattice/faster-rcnn.safetensors}
methods:
  - method: [per_frame, interpolation, dff]
    detector: frcnn
    interval: [2, 4, 8, 12, 16, 24]
    rescore: [none, seq_nms, tubes]
    classifier: ../../weights/imagenet_vid_lattice/tubes.safetensors
  - method: lattice
    name: ST-Lattice
    detector: frcnn
    interval: [2, 4, 8, 12, 16, 24]
    keys: adaptive
    min_score: 0.001
    max_tracks: 100
    weights: ../../weights/imagenet_vid_lattice/pru.safetensors
    rescore: [none, tubes]
    classifier: ../../weights/imagenet_vid_lattice/tubes.safetensors
