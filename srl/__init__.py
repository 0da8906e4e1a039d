"""srl: the experiment platform for state representation learning."""

__version__ = "0.1.0"
