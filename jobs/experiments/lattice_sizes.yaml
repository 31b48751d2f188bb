# The lattice paper's table 2: sizes of T and S, after T and after S. Its figures are each row's by_source.stage1.
#   vodbench run jobs/experiments/lattice_sizes.yaml --data /data/ILSVRC2015
detectors:
  frcnn: {kind: torchvision, weights: ../../weights/imagenet_vid_lattice/faster-rcnn.safetensors}
methods:
  - {method: lattice, name: T small S small, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/small-small.safetensors}
  - {method: lattice, name: T small S medium, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/small-medium.safetensors}
  - {method: lattice, name: T small S large, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/small-large.safetensors}
  - {method: lattice, name: T medium S small, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/medium-small.safetensors}
  - {method: lattice, name: T medium S medium, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/pru.safetensors}
  - {method: lattice, name: T medium S large, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/medium-large.safetensors}
  - {method: lattice, name: T large S small, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/large-small.safetensors}
  - {method: lattice, name: T large S medium, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/large-medium.safetensors}
  - {method: lattice, name: T large S large, detector: frcnn, interval: 24, stages: 1, refine: [false, true], min_score: 0.001, max_tracks: 100,
     weights: ../../weights/imagenet_vid_lattice/large-large.safetensors}
