# SALISA's three stages for one fixed camera, on two cores, and a baseline of the same size that trains as long.
#   vodbench train jobs/recipes/pets09_salisa.yaml --data PETS09
out: ../../weights/pets09_salisa
steps:
  - {train: salisa, out: sampler.safetensors, floor: 0.25, epochs: 60, batch_size: 64, lr: 0.002, weight_decay: 0}
  - &light
    train: efficientdet
    out: d0-zoom.safetensors
    model: d0
    weights: imagenet
    size: 256x192
    anchor_scale: 2.5
    augment: {scale: [0.8, 1.3], colour: 0.2, zoom: 0.5}
    epochs: 10
    lr: 0.002
    weight_decay: 0.01
  - train: salisa
    out: d0-salisa.safetensors
    weights: sampler.safetensors
    detector: d0-zoom.safetensors
    floor: 0.25
    augment: &gentle {scale: [0.9, 1.2], colour: 0.1}
    epochs: 4
    lr: 0.0005
    weight_decay: 0.01

  # The baseline never sees a warp.
  - {<<: *light, out: d0-plain.safetensors, augment: {scale: [0.8, 1.3], colour: 0.2}}
  - {<<: *light, out: d0-longer.safetensors, weights: d0-plain.safetensors, augment: *gentle, epochs: 4, lr: 0.0005}
