"""Slow feature analysis. Nothing is imported here, so that `transformer` loads no torch."""
