"""The layout network in PyTorch. Only training and a GPU import it."""
