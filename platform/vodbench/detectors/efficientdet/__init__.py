"""EfficientDet, from the effdet library."""
