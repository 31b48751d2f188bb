# Makes platform/vodbench/shipped/lattice_thin.safetensors.
datasets:
  - rendered: {scenes: 500, frames: 21}
out: ../../weights/demo
validation: 0.02
steps:
  - train: lattice
    out: lattice_thin.safetensors
    gap: [2, 12]
    turn: 0.3  # so that it does not learn that every object is an upright vehicle
    epochs: 5
    batch_size: 4
    lr: 0.004
    weight_decay: 0.02
    validations: 2
