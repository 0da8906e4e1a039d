"""Turns a config into objects and runs them."""
