# Scout against every causal method on the demo's scenes, and what each of its parts earns.
#   vodbench run jobs/experiments/scout.yaml
datasets:
  - {rendered: {scenes: 6, frames: 65}, name: rendered-traffic}
methods:
  - method: [copy, kalman, box_flow]
    detector: demo_heavy
    interval: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
  # Between key frames alone, these cost more than box_flow does at interval 8.
  - {method: [two_detector, salisa, siamfc, dff], detector: demo_heavy, light_detector: demo_light, interval: [8, 32]}
  - &scout {method: scout, detector: demo_heavy, interval: 24}
  - {<<: *scout, corrections: [0, 3]}
  - {<<: *scout, least_agreement: 0}
  - {<<: *scout, glance_seconds: 0}
  - {<<: *scout, max_surprise: 100}
  - {<<: *scout, cuts: false}
