"""Writes the datasets in tests/robots/lerobot with LeRobot's own writer. Delete the old ones first.

LeRobot pins other versions than srl does, so give it a virtual environment of its own. Run this file once
with lerobot 0.3.3 and datasets 3.6.0, for version 2.1, and once with lerobot 0.4.4 and datasets 4.8.5, for
version 3.0. Both had numpy 2.2.6, av 15.1.0 and pyarrow 27.0.0.
"""

import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import datasets  # noqa: F401 (before the stand-in, which it would take for the real thing)
import numpy as np
import world

sys.modules["torchvision"] = MagicMock()  # LeRobot imports it, and needs it only to read

from lerobot.datasets import lerobot_dataset  # noqa: E402

VERSION = lerobot_dataset.CODEBASE_VERSION[:2]
ENCODE = lerobot_dataset.encode_video_frames


def write(folder, form):
    """`video` has LeRobot's defaults, `lossless` has H.264 at CRF 0, and `images` has PNG in Parquet."""
    camera = {
        "dtype": "image" if form == "images" else "video",
        "shape": (world.HEIGHT, world.WIDTH, 3),
        "names": ["height", "width", "channels"],
    }
    action = {"dtype": "float32", "shape": (2,), "names": {"motors": ["right", "down"]}}
    features = {
        "observation.images.top": camera,
        "observation.images.wrist": dict(camera),
        "observation.state": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
        "action": {"dtype": "int64", "shape": (1,), "names": None} if form == "images" else action,
        "next.reward": {"dtype": "float32", "shape": (1,), "names": None},
        "next.done": {"dtype": "bool", "shape": (1,), "names": None},
    }
    lossless = partial(ENCODE, vcodec="h264", crf=0)
    lerobot_dataset.encode_video_frames = lossless if form == "lossless" else ENCODE
    codec = {"vcodec": "h264"} if (VERSION, form) == ("v3", "lossless") else {}
    dataset = lerobot_dataset.LeRobotDataset.create(
        "srl/square", 30, features, folder, use_videos=form != "images", video_backend="pyav", **codec
    )
    if VERSION == "v3" and form != "video":  # so that the episodes spread over several files
        dataset.meta.update_chunk_settings(data_files_size_in_mb=0.004, video_files_size_in_mb=0.007)
    for episode in world.episodes():
        for step, image in enumerate(episode.frames):
            frame = {
                "observation.images.top": image,
                "observation.images.wrist": world.from_the_wrist(image),
                "observation.state": episode.places[step],
                "action": np.array([episode.choices[step]]) if form == "images" else episode.pushes[step],
                "next.reward": episode.rewards[step : step + 1],
                "next.done": episode.ended[step : step + 1],
            }
            if VERSION == "v2":
                dataset.add_frame(frame, "Move the square.")
            else:
                dataset.add_frame(frame | {"task": "Move the square."})
        dataset.save_episode(**({"parallel_encoding": False} if VERSION == "v3" else {}))
    if VERSION == "v3":
        dataset.finalize()
    shutil.rmtree(folder / "images", ignore_errors=True)  # the writer's scratch, which it never uploads


if __name__ == "__main__":
    for form in ("video", "lossless", "images"):
        write(Path(__file__).parent / "lerobot" / f"{VERSION}_{form}", form)
