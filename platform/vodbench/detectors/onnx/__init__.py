"""Detectors in ONNX files, as the common exporters write them."""
