# Makes platform/vodbench/shipped/lattice_thin.safetensors.
datasets:
  - rendered: {scenes: 1200, frames: 25}
out: ../../weights/demo
validation: 0.02
steps:
  - train: lattice
    out: lattice_thin.safetensors
    gap: [2, 12]
    turn: 0.3  # so that it does not learn that every object is an upright vehicle
    epochs: 4.5
    batch_size: 12
    lr: 0.005
    weight_decay: 0.02
    precision: fp32
    validations: 2
