"""Datasets that other libraries wrote: Minari's and LeRobot's. They need the extra `datasets`."""
