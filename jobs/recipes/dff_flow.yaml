# A flow network for `dff` with demo_heavy. It is sized for a GPU, and its weights are not shipped.
datasets:
  - rendered: {scenes: 1000, frames: 21}
out: ../../weights/demo
validation: 0.03
steps:
  - train: dff
    out: dff_flow.safetensors
    detector: demo
    max_gap: 12
    epochs: 6
    batch_size: 32
    lr: 0.003
    weight_decay: 0.01
    validations: 2
    store_half: true
