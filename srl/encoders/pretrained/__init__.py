"""Frozen vision models from the Hugging Face Hub or a folder."""
