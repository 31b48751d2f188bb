# The detectors of the SALISA appendix on ImageNet-VID, from COCO weights.
#   vodbench train jobs/recipes/imagenet_vid.yaml --data /data/ILSVRC2015
# The appendix used four GPUs and a batch of 4, and does not say whether that is for each. Here it is.
# It names no validation split and no warm-up: those are ours.
out: ../../weights/imagenet_vid
validation: 0.05
steps:
  - &detector
    train: efficientdet
    out: d0.safetensors
    model: d0
    weights: coco
    frames_per_video: 15  # ours, as is usual on this data set; the appendix does not say
    epochs: 7
    lr_drops: [3, 6]
    batch_size: 4
    optimizer: sgd
    lr: 0.01
    momentum: 0.9
    weight_decay: 0.00004
  - {<<: *detector, model: d1, out: d1.safetensors}
