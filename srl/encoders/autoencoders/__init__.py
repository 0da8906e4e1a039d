"""Autoencoders: dense and convolutional, shallow and stacked."""
