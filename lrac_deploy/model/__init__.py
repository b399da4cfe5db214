"""Configs, checkpoints and the bundled weights."""
