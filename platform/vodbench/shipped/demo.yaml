# The demo, which `vodbench run` runs when it is given no experiment. Every experiment may use its two detectors.
datasets:
  - {rendered: {scenes: 6, frames: 65}, name: rendered-traffic}
detectors:
  demo_heavy: {kind: efficientdet, weights: demo, size: 640x360}
  demo_light: {kind: efficientdet, weights: demo, size: 384x216}
methods:
  - {method: per_frame, detector: [demo_heavy, demo_light]}
  - method: [copy, kalman, interpolation, two_detector, salisa, box_flow, siamfc, dff, lattice]
    detector: demo_heavy
    light_detector: demo_light
    interval: [4, 8, 16]
  - {method: scout, detector: demo_heavy, interval: [8, 16, 24]}
