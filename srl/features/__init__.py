"""From an encoder's output to an agent's input: scaling, stacking, differencing and a bias."""
