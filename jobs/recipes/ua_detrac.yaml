# The detectors of the SALISA appendix on UA-DETRAC, from COCO weights.
#   vodbench train jobs/recipes/ua_detrac.yaml --data /data/UA-DETRAC
# The appendix used four GPUs and a batch of 4, and does not say whether that is for each. Here it is.
# It names no validation split and no warm-up: those are ours.
out: ../../weights/ua_detrac
validation: 0.05
steps:
  - &detector
    train: efficientdet
    out: d0.safetensors
    model: d0
    weights: coco
    epochs: 4
    lr_drops: [3]
    batch_size: 4
    optimizer: sgd
    lr: 0.01
    momentum: 0.9
    weight_decay: 0.00004
  - {<<: *detector, model: d1, out: d1.safetensors}
