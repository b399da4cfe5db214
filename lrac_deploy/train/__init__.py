"""Training: the PyTorch model, its losses, its data and the loop."""
