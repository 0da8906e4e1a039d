"""Encoders: Lightning modules that turn observations into feature vectors."""
