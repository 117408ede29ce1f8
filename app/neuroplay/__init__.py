"""neuroplay: a neural network playground served on the web."""

__version__ = "0.1.0"
