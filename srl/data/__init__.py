"""Frames with episode boundaries, and their datamodule."""
