"""Splits frames into one mask for each colour that moves."""

import warnings

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from srl.networks.images import median_frame

SAMPLE_PIXELS = 20_000
BRIGHTNESS = 0.02  # its weight beside colour: enough to show a grey thing on a plain background
MARGIN = 1.5  # over the departure that nine in ten of the background's pixels stay below
SAME_HUE, SOFTNESS = 0.1, 0.035  # radians; highlights on one material lie nearer than the first
LEAST_SHARE = 0.02  # of the moving pixels, for a colour


class Palette(nn.Module):
    """A pixel's departure is what is left of it after taking away the background's tint.

    The departure's direction names a colour however it is lit. Its length is linear in how much of the pixel
    that colour covers, so masks follow motions of less than a pixel. A threshold on colour would not.
    """

    tint: torch.Tensor
    light: torch.Tensor
    tolerance: torch.Tensor
    hues: torch.Tensor

    def __init__(self, channels: int, colours: int) -> None:
        super().__init__()
        self.register_buffer("tint", torch.full((channels,), 1 / channels))
        self.register_buffer("light", torch.zeros(()))
        self.register_buffer("tolerance", torch.zeros(()))
        self.register_buffer("hues", torch.zeros(colours, channels + 1))  # a row of zeros is unused

    def measure(self, frames: torch.Tensor) -> None:
        background = median_frame(frames.cpu()).float()
        shares = functional.normalize(background.flatten(0, 1) + 1, p=1).median(dim=0).values
        background = background.to(frames.device)
        self.tint.copy_(shares / shares.sum())
        self.light.copy_(background.sum(dim=2).median())
        self.tolerance.copy_(MARGIN * self._departures(background[None]).norm(dim=1).quantile(0.9) + 0.01)
        departures = self._departures(frames)
        moved = (frames - background).abs().sum(dim=3).flatten(1) > 2 * self.tolerance
        chances = (departures.norm(dim=1) - self.tolerance).relu().square() * moved + 1e-12
        drawn = departures.mT.flatten(0, 1)[chances.flatten().multinomial(SAMPLE_PIXELS, True)]
        self._cluster(functional.normalize(drawn).cpu().numpy())

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """(batch, 1 + colours, height, width). The first is brightness, which shows the camera's motion."""
        departures = self._departures(frames)
        lengths = (departures.square().sum(dim=1, keepdim=True) + 1e-6).sqrt()
        unused = 1e6 * ~self.hues.any(dim=1, keepdim=True)
        shares = (self.hues @ departures / (lengths * SOFTNESS**2) - unused).softmax(dim=1)
        brightness = (departures[:, -1:] / BRIGHTNESS + self.light) / len(self.tint)
        masks = torch.cat([brightness, shares * (lengths - self.tolerance).relu()], dim=1)
        return masks.unflatten(2, frames.shape[1:3])

    def _departures(self, frames: torch.Tensor) -> torch.Tensor:
        """(batch, channels + 1, pixels)"""
        pixels = frames.flatten(1, 2).mT.contiguous().float()
        light = pixels.sum(dim=1, keepdim=True)
        return torch.cat([pixels - light * self.tint[:, None], BRIGHTNESS * (light - self.light)], dim=1)

    def _cluster(self, directions: np.ndarray) -> None:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer colours will do
            seed = int(torch.randint(2**31, ()))
            found = KMeans(len(self.hues), n_init=3, random_state=seed).fit(directions)
        shares = np.bincount(found.labels_, minlength=len(self.hues)) / len(directions)
        centres = functional.normalize(torch.from_numpy(found.cluster_centers_)).to(self.hues)
        self.hues.zero_()
        for row, index in enumerate(np.argsort(-shares)):
            if shares[index] > LEAST_SHARE and (self.hues - centres[index]).norm(dim=1).min() > SAME_HUE:
                self.hues[row] = centres[index]
