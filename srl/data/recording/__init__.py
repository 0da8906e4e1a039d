"""Frames that were recorded elsewhere: images, videos and arrays, with optional labels."""
