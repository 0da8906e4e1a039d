"""Recovers the force that drives a chaotic logistic map (section 2.4 of Brkic's thesis).

python docs/examples/logistic_map.py [FIGURE.png]
"""

import sys
from itertools import accumulate

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from srl import SFA

WINDOW = 10

t = np.linspace(0, 1, 10_000)
force = np.sin(6 * np.pi * t) + np.sin(8 * np.pi * t) + np.sin(10 * np.pi * t)
rates = 3.6 + 0.13 * force  # in and out of chaos, and never above 4
series = np.array(list(accumulate(rates[1:], lambda x, rate: rate * x * (1 - x), initial=0.6)))

slowest = SFA(n_components=1, degree=3).fit_transform(sliding_window_view(series, WINDOW))[:, 0]
middles = slice(WINDOW // 2, WINDOW // 2 + len(slowest))
correlation = np.corrcoef(slowest, force[middles])[0, 1]
print(f"Correlation with the driving force: {abs(correlation):.6f}")

figure = Figure(figsize=(8, 5), layout="constrained")
observed, output = figure.subplots(2, sharex=True)
observed.plot(t, series, ".", markersize=1)
observed.set_ylabel("observed x")
output.plot(t, (force - force.mean()) / force.std(), color="silver", linewidth=5, label="driving force")
output.plot(t[middles], slowest * np.sign(correlation), "k", label="slowest feature")
output.set(xlabel="t", ylabel="standard deviations")
output.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "logistic_map.png")
