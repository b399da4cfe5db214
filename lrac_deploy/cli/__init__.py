"""Thin commands over the Python API. They import it only when they run, so that `--help` is instant."""
