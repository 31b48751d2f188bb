# Makes platform/vodbench/shipped/demo_detector.safetensors, which is both demo_heavy and demo_light.
datasets:
  - rendered: {scenes: 1000, frames: 21}
out: ../../weights/demo
validation: 0.03
steps:
  - train: efficientdet
    out: demo_detector.safetensors
    model: d0
    weights: imagenet
    size: 640x360
    anchor_scale: 2.5  # far vehicles are a dozen pixels wide
    # The scales take in demo_light's 384x216. Zooming prepares it for warped frames.
    augment: {scale: [0.5, 1.4], colour: 0.3, zoom: 0.4}
    every: 2
    epochs: 14
    batch_size: 64
    lr: 0.003
    weight_decay: 0.02
    validations: 2
    store_half: true
