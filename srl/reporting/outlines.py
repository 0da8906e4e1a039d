"""Draws the things that an encoder sees onto their frame."""

import numpy as np
from PIL import Image, ImageDraw

from srl.core.things import CONTROLLED, HEIGHT, LEAN_X, LEAN_Y, PRESENT, WIDTH, X, Y

LEAST_SIDE = 320  # pixels, so that a box is thinner than what it holds
DIMMED = 0.6
THING, CONTROLLED_THING = "#ffffff", "#ff4fd8"


def outlined(frame: np.ndarray, things: np.ndarray) -> np.ndarray:
    """A larger, dimmer colour image with a box round each thing: pink if controlled, else white."""
    zoom = -(-LEAST_SIDE // max(frame.shape[:2]))
    dimmed = np.broadcast_to((DIMMED * frame).astype(np.uint8), (*frame.shape[:2], 3))
    image = Image.fromarray(dimmed.repeat(zoom, axis=0).repeat(zoom, axis=1))
    pen, half = ImageDraw.Draw(image), np.array(image.size) / 2
    for thing in things[things[:, PRESENT] > 0][::-1]:
        middle, reach = 1 + thing[[X, Y]] + thing[[LEAN_X, LEAN_Y]], thing[[WIDTH, HEIGHT]] / 2
        colour, width = (CONTROLLED_THING, 2) if thing[CONTROLLED] else (THING, 1)
        corners = ((middle - reach) * half - width).round(), ((middle + reach) * half + width - 1).round()
        pen.rectangle(np.concatenate(corners).tolist(), outline=colour, width=width)
    return np.asarray(image)
