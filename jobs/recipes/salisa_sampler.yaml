# Makes platform/vodbench/shipped/salisa_sampler.safetensors: the appendix's first stage, on rendered scenes' boxes.
datasets:
  - rendered: {scenes: 300, frames: 11}
out: ../../weights/demo
validation: 0.05
steps:
  - train: salisa
    out: salisa_sampler.safetensors
    epochs: 20
    batch_size: 64
    lr: 0.002
    weight_decay: 0
    precision: fp32
    validations: 2
    store_half: true
