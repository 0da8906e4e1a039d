"""Frames and receptive fields, as the browser takes them."""

import base64
import io

import numpy as np
from PIL import Image

from srl.core.geometry import Network

LAYER_COLOURS = ("#f59e0b", "#06b6d4", "#ec4899", "#84cc16", "#8b5cf6")


def layer_colour(index: int) -> str:
    return LAYER_COLOURS[index % len(LAYER_COLOURS)]


def png_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def frame_url(frame: np.ndarray) -> str:
    png = io.BytesIO()
    Image.fromarray(frame[..., 0] if frame.shape[2] == 1 else frame).save(png, "PNG")
    return png_url(png.getvalue())


def fields_svg(frame: np.ndarray, network: Network) -> str:
    """For each layer, the pixels that its first node sees and, dashed, those of its diagonal neighbour."""
    height, width = frame.shape[:2]
    boxes = []
    down = across = 1  # pixels between neighbouring nodes
    for index, (layer, (tall, wide)) in enumerate(zip(network.layers, network.receptive_fields, strict=True)):
        down, across = down * layer.down.stride, across * layer.across.stride
        colour = layer_colour(index)
        box = f'width="{wide}" height="{tall}" stroke="{colour}" vector-effect="non-scaling-stroke"'
        if layer.n_nodes == 1:
            boxes.append(f'<rect {box} stroke-width="3" fill="none"/>')
            continue
        x, y = across * (layer.across.nodes > 1), down * (layer.down.nodes > 1)
        boxes.append(f'<rect {box} stroke-width="2" fill="{colour}" fill-opacity="0.25"/>')
        boxes.append(f'<rect {box} x="{x}" y="{y}" stroke-width="1.5" stroke-dasharray="4 3" fill="none"/>')
    return (
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="Receptive fields" overflow="visible">'
        f'<image href="{frame_url(frame)}" width="{width}" height="{height}" class="pixels"/>'
        f"{''.join(reversed(boxes))}</svg>"
    )
