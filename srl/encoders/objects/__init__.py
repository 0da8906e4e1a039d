"""An encoder whose code is a set: the things that stand out from a still background."""
