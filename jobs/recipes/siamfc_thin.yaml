# Makes platform/vodbench/shipped/siamfc_thin.safetensors.
datasets:
  - rendered: {scenes: 300, frames: 11}
out: ../../weights/demo
validation: 0.05
steps:
  - train: siamfc
    out: siamfc_thin.safetensors
    network: thin
    loss: softmax
    epochs: 4
    batch_size: 4
    lr: 0.005
    validations: 2
