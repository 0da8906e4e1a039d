"""Probes of features, and evaluation of policies."""
