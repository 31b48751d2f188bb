"""The kinds of detector. Only the modules that hold a network import torch."""
