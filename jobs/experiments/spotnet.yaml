# The trackers on stored detections. It needs only the labels, and SpotNet's published UA-DETRAC results in data/spotnet/.
#   vodbench run jobs/experiments/spotnet.yaml --data /data/UA-DETRAC
detectors:
  spotnet: {kind: replay, path: ../../data/spotnet}
methods:
  - {method: [per_frame, copy, kalman, interpolation], detector: spotnet, interval: [4, 8, 16]}
