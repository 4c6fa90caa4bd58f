"""The daemon's thin clients. Standard library only, so that they start under `python -IS`."""

__version__ = "0.1.0"
