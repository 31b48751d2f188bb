# SiamFC and EfficientDet-D0 for one fixed camera, small enough to train on two cores. D0 starts from an ImageNet backbone.
#   vodbench train jobs/recipes/pets09.yaml --data PETS09
out: ../../weights/pets09
steps:
  - {train: siamfc, out: siamfc.safetensors, loss: softmax, epochs: 6, batch_size: 4, lr: 0.005}
  - train: efficientdet  # crops give three times the steps in the same time
    out: d0-crops.safetensors
    model: d0
    weights: imagenet
    size: 512x384
    crop: 256x256
    augment: {scale: [0.8, 1.3], colour: 0.2}
    epochs: 16
    batch_size: 8
    lr: 0.002
    weight_decay: 0.01
  - train: efficientdet  # whole frames, which the coarsest levels have not yet seen
    out: d0.safetensors
    weights: d0-crops.safetensors
    augment: {scale: [0.9, 1.2], colour: 0.1}
    epochs: 2
    batch_size: 4
    lr: 0.0005
    weight_decay: 0.01
    validations: 1
