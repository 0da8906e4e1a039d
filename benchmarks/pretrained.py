"""What encoder=pretrained costs over its bare model, in CPU time on one thread.

    python benchmarks/pretrained.py [MODEL ...]

The bare model gets batches that are already resized and normalised. The encoder gets uint8 frames, all
different, and also pools and projects. They take turns, and the median ratio counts.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from transformers import AutoModel, logging

from srl.core.observations import ObservationSpec
from srl.encoders.pretrained.encoder import PIXELS_AT_ONCE, Pretrained

MODELS = ("microsoft/resnet-18", "facebook/dinov2-small")
SPEC, TURNS = ObservationSpec((84, 84, 3)), 15


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def compare(encoder: Pretrained, bare: torch.nn.Module, batch: int) -> str:
    frames = np.random.default_rng(0).integers(256, size=(batch, *SPEC.frame_shape), dtype=np.uint8)
    pixels = torch.randn(batch, 3, encoder.size, encoder.size).contiguous(memory_format=torch.channels_last)
    works = (lambda: encoder.encode(frames), lambda: bare(pixel_values=pixels))
    with torch.inference_mode():
        turns = [[cpu_seconds(work) for work in works] for _ in range(1 + TURNS * (4 if batch == 1 else 1))]
    ours, theirs = np.array(turns[1:]).T
    rates = f"{batch / np.median(theirs):.0f} | {batch / np.median(ours):.0f}"
    return f"{batch} | {rates} | {np.median(ours / theirs) - 1:+.1%}"


def main() -> None:
    torch.set_num_threads(1)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    print("| model | batch | bare, frames/s | encoder, frames/s | extra time |\n|---|---|---|---|---|")
    for model in sys.argv[1:] or MODELS:
        encoder = Pretrained(SPEC, model)
        bare = AutoModel.from_pretrained(model, use_safetensors=True, trust_remote_code=False).eval()
        bare.to(memory_format=torch.channels_last)  # its fastest layout
        for batch in (1, PIXELS_AT_ONCE // encoder.size**2):
            print(f"| `{model}` | {compare(encoder, bare, batch)} |", flush=True)


if __name__ == "__main__":
    main()
