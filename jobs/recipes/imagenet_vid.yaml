# From COCO weights to every file that the ImageNet-VID experiments name, by the SALISA appendix's three stages.
#   vodbench train jobs/recipes/imagenet_vid.yaml --data /data/ILSVRC2015
# The appendix used four GPUs and a batch of 4, and does not say whether that is for each. Here it is.
# The validation split and the warm-up are ours, and so are the 15 frames of each snippet, which are usual.
out: ../../weights/imagenet_vid
validation: 0.05
steps:
  # Stage 1: the sampler alone. The appendix reuses UA-DETRAC's; this needs no second data set.
  - {train: salisa, out: sampler.safetensors, frames_per_video: 15, epochs: 10, batch_size: 64, lr: 0.001, weight_decay: 0}

  # Stage 2: the detectors, on single frames.
  - &detector
    train: efficientdet
    out: d0.safetensors
    model: d0
    weights: coco
    frames_per_video: 15
    epochs: 7
    lr_drops: [3, 6]
    batch_size: 4
    optimizer: sgd
    lr: 0.01
    momentum: 0.9
    weight_decay: 0.00004
  - {<<: *detector, model: d1, out: d1.safetensors}
  - {<<: *detector, model: d2, out: d2.safetensors}
  - {<<: *detector, model: d3, out: d3.safetensors}

  # Stage 3: sampler and detector end to end. Each file holds both.
  - &together
    train: salisa
    out: d0-salisa.safetensors
    weights: sampler.safetensors
    detector: d0.safetensors
    frames_per_video: 15
    epochs: 3
    lr_drops: []
    batch_size: 4
    optimizer: sgd
    lr: 0.001
  - {<<: *together, detector: d1.safetensors, out: d1-salisa.safetensors}
  - {<<: *together, detector: d2.safetensors, out: d2-salisa.safetensors}

  # The baselines, which are ours. two_detector's D0 trains as long as SALISA's does.
  - {<<: *detector, weights: d0.safetensors, out: d0-longer.safetensors, epochs: 3, lr_drops: [], lr: 0.001}
  - {train: siamfc, out: siamfc-thin.safetensors, network: thin, loss: softmax, frames_per_video: 15, epochs: 5, objects: 2, lr: 0.005}
  - {train: siamfc, out: siamfc-alexnet.safetensors, network: alexnet, frames_per_video: 15, epochs: 10, objects: 2, batch_size: 4, optimizer: sgd, lr: 0.01, weight_decay: 0.0005}
  - {train: dff, out: d1-flow.safetensors, detector: d1.safetensors, frames_per_video: 15, epochs: 3, lr: 0.002}
  - {train: lattice, out: lattice.safetensors, weights: shipped, frames_per_video: 15, objects: 4, epochs: 10, lr: 0.002, weight_decay: 0.02}
