"""Deep Q-learning: a Lightning module that learns from a replay datamodule while it plays."""
