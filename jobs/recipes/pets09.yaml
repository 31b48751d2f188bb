# EfficientDet-D0 for one fixed camera, small enough to train on two cores. It starts from an ImageNet backbone.
#   vodbench train jobs/recipes/pets09.yaml --data PETS09
out: ../../weights/pets09
steps:
  - train: efficientdet
    out: d0.safetensors
    model: d0
    weights: imagenet
    size: 512x384
    crop: 256x256
    augment: {scale: [0.8, 1.3], colour: 0.2}
    epochs: 20
    batch_size: 8
    lr: 0.002
    weight_decay: 0.01
