"""Finds 3 sin t = x₁ − x₂² in two fast signals (section 2.2 of Brkic's thesis).

python docs/examples/slow_sine.py [FIGURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from srl import SFA

t = np.linspace(0, 2 * np.pi, 2000)
hidden = 3 * np.sin(t)
signals = np.stack([hidden + np.cos(6 * t) ** 2, np.cos(6 * t)], axis=1)

slowest = SFA(n_components=1, degree=2).fit_transform(signals)[:, 0]
correlation = np.corrcoef(slowest, hidden)[0, 1]
print(f"Correlation with 3 sin t: {abs(correlation):.6f}")

figure = Figure(figsize=(8, 5), layout="constrained")
inputs, output = figure.subplots(2, sharex=True)
inputs.plot(t, signals, label=["x₁ = 3 sin t + cos² 6t", "x₂ = cos 6t"])
output.plot(t, hidden, color="silver", linewidth=5, label="3 sin t")
output.plot(t, slowest * np.sign(correlation) * hidden.std(), "k", label="slowest feature, rescaled")
output.set_xlabel("t")
inputs.legend()
output.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "slow_sine.png")
