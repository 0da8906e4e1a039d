"""Figures, the terminal, and Weights & Biases."""
