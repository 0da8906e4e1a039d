"""Run folders, the cache and checkpoints."""
