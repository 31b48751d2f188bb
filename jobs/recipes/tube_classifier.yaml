# Makes platform/vodbench/shipped/tube_classifier.safetensors.
datasets:
  - rendered: {scenes: 1200, frames: 25}
out: ../../weights/demo
validation: 0.02
steps:
  - {train: tubes, out: tube_classifier.safetensors, max_gap: 16, every: 2, epochs: 1, batch_size: 12, lr: 0.003, validations: 1, store_half: true}
