# SALISA's three stages for one fixed camera, on two cores, and a baseline of the same size that trains as long.
#   vodbench train jobs/recipes/pets09_salisa.yaml --data PETS09
out: ../../weights/pets09_salisa
steps:
  - {train: salisa, out: sampler.safetensors, floor: 0.25, epochs: 60, batch_size: 64, lr: 0.002, weight_decay: 0, validations: 1}
  - &light
    train: efficientdet
    out: d0-zoom.safetensors
    model: d0
    weights: imagenet
    size: 128x96
    anchor_scale: 1.5
    augment: {scale: [0.8, 1.3], colour: 0.2, zoom: 0.7}
    epochs: 12
    lr: 0.002
    weight_decay: 0.01
    validations: 1
  - train: salisa
    epochs: 12
    lr: 0.001
    weight_decay: 0.01
    augment: {scale: [0.9, 1.2], colour: 0.1}
    validations: 1
    out: d0-salisa.safetensors
    weights: sampler.safetensors
    detector: d0-zoom.safetensors
    floor: 0.25

  # The baseline never sees a warp.
  - {<<: *light, out: d0-plain.safetensors, augment: {scale: [0.8, 1.3], colour: 0.2}}
  - {<<: *light, out: d0-longer.safetensors, weights: d0-plain.safetensors, lr: 0.001, augment: {scale: [0.9, 1.2], colour: 0.1}}
