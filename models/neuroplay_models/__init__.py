"""The networks, losses, update rules and toy data of neuroplay, in plain PyTorch."""
