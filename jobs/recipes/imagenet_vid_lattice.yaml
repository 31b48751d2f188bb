# The Scale-Time Lattice paper's recipe, and every file that the lattice_*.yaml experiments name. Change the two paths.
#   vodbench train jobs/recipes/imagenet_vid_lattice.yaml
# The paper used 8 GPUs, and each batch here is one GPU's. docs/lattice.md says which settings are ours.
datasets:
  - {path: /data/ILSVRC2015, name: vid}
  - {path: /data/ILSVRC2015, name: det, format: imagenet-det}  # still images, which the lattice's own steps pass over
out: ../../weights/imagenet_vid_lattice
validation: 0.02
steps:
  # 14 epochs of about 110,000 images are the paper's 200,000 iterations.
  - train: torchvision
    out: faster-rcnn.safetensors
    model: fasterrcnn_resnet101_fpn
    weights: imagenet
    frames_per_video: 15
    epochs: 14
    lr_drops: [10]
    batch_size: 1
    optimizer: sgd
    lr: 0.005
    weight_decay: 0.0001

  - &unit
    train: lattice
    out: pru.safetensors
    detector: {kind: torchvision, weights: faster-rcnn.safetensors}
    propagation: medium
    refinement: medium
    imagenet: true
    size: 1000
    gap: [6, 18]
    shake: 0
    frames_per_video: 15
    epochs: 120
    lr_drops: [90]
    batch_size: 8
    optimizer: sgd
    lr: 0.002
    weight_decay: 0.0001

  - {train: tubes, out: tubes.safetensors, network: resnet101, imagenet: true, frames_per_video: 15, objects: 2, epochs: 6, lr_drops: [4], optimizer: sgd, lr: 0.002}

  # Figure 7 and table 1.
  - {<<: *unit, out: rgb-difference.safetensors, motion: rgb_difference}
  - {<<: *unit, out: unit-b.safetensors, unit: b}
  - {<<: *unit, out: unit-c.safetensors, unit: c}
  - {<<: *unit, out: unit-d.safetensors, unit: d}

  # Table 2, as T-S.
  - {<<: *unit, out: small-small.safetensors, propagation: small, refinement: small}
  - {<<: *unit, out: small-medium.safetensors, propagation: small}
  - {<<: *unit, out: small-large.safetensors, propagation: small, refinement: large}
  - {<<: *unit, out: medium-small.safetensors, refinement: small}
  - {<<: *unit, out: medium-large.safetensors, refinement: large}
  - {<<: *unit, out: large-small.safetensors, propagation: large, refinement: small}
  - {<<: *unit, out: large-medium.safetensors, propagation: large}
  - {<<: *unit, out: large-large.safetensors, propagation: large, refinement: large}
