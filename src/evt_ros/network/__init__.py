"""The Event Transformer in PyTorch. Only training and a GPU import it."""
