"""CPU time and peak memory of `srl.collect` on Minari and LeRobot datasets as they grow tenfold.

python benchmarks/robot_datasets.py [--frames 2000] [--form hdf5]
"""

import argparse
import io
import json
import multiprocessing
import os
import resource
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import av
import numpy as np
from gymnasium import spaces
from PIL import Image
from recordings import SIDE, draw, positions

import srl

FORMS = ("hdf5", "arrow", "video", "images")  # two of Minari's, and two of LeRobot's
EPISODE, FPS, CAMERA = 100, 30, "observation.images.top"


def colour_frames(places: np.ndarray) -> Iterator[np.ndarray]:
    return (np.dstack([frame, frame // 2, 255 - frame]) for frame in draw(places))


def write_minari(form: str, folder: Path, places: np.ndarray, moves: np.ndarray) -> dict[str, str]:
    """By Minari's writer, with its JPEG frames, an episode at a time."""
    import minari
    from minari.data_collector import EpisodeBuffer

    os.environ["MINARI_DATASETS_PATH"] = str(folder)
    seen = spaces.Dict(top=spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8), place=spaces.Box(0, SIDE, (2,)))
    with warnings.catch_warnings(action="ignore"):  # it asks for an author and the like
        dataset = minari.create_dataset_from_buffers(
            "square-v0", [], observation_space=seen, action_space=spaces.Box(-4, 4, (2,)), data_format=form
        )
    for rows in np.arange(len(places)).reshape(-1, EPISODE):
        never = [False] * (EPISODE - 1)
        buffer = EpisodeBuffer(
            observations={
                "top": np.stack(list(colour_frames(places[rows]))),
                "place": np.float32(places[rows]),
            },
            actions=moves[rows[:-1]],
            rewards=[0.0] * (EPISODE - 1),
            terminations=never,
            truncations=[*never[1:], True],
            infos={},
        )
        dataset.update_dataset_from_buffer([buffer])
    return {"data": "minari", "id": str(folder / "square-v0")}


def write_lerobot(form: str, folder: Path, places: np.ndarray, moves: np.ndarray) -> dict[str, str]:
    """Version 3's layout, all in one table and one video. LeRobot's own writer needs another torch."""
    import pyarrow as pa
    from pyarrow import parquet

    episode, frame = np.divmod(np.arange(len(places)), EPISODE)
    numbers = {"episode_index": episode, "frame_index": frame, "timestamp": frame / FPS}
    vectors = {"observation.state": places, "action": moves}
    features = {
        name: {"dtype": values.dtype.name, "shape": [values[0].size]}
        for name, values in (numbers | vectors).items()
    }
    features[CAMERA] = {"dtype": "video" if form == "video" else "image", "shape": [SIDE, SIDE, 3]}
    columns = numbers | {name: list(values) for name, values in vectors.items()}
    if form == "video":
        with av.open(str(folder / "frames.mp4"), "w") as container:
            options = {"g": "2", "preset": "ultrafast"}
            stream = container.add_stream("h264", FPS, options, width=SIDE, height=SIDE)
            for image in colour_frames(places):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
            container.mux(stream.encode())
    else:
        columns[CAMERA] = [{"bytes": png(image)} for image in colour_frames(places)]
    parquet.write_table(pa.table(columns), folder / "steps.parquet")

    index = np.arange(len(places) // EPISODE)
    episodes = {"episode_index": index, "length": np.full_like(index, EPISODE)}
    for kind in ("data", f"videos/{CAMERA}"):
        episodes |= {f"{kind}/{key}": np.zeros_like(index) for key in ("chunk_index", "file_index")}
    episodes[f"videos/{CAMERA}/from_timestamp"] = index * EPISODE / FPS
    (meta := folder / "meta/episodes/chunk-000").mkdir(parents=True)
    parquet.write_table(pa.table(episodes), meta / "file-000.parquet")
    info = {"codebase_version": "v3.0", "fps": FPS, "total_episodes": len(index), "features": features}
    info |= {"data_path": "steps.parquet", "video_path": "frames.mp4"}
    (folder / "meta/info.json").write_text(json.dumps(info), encoding="utf-8")
    return {"data": "lerobot", "path": str(folder)}


def png(image: np.ndarray) -> bytes:
    Image.fromarray(image).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def write_dataset(form: str, folder: Path, n_frames: int) -> dict[str, str]:
    """Gives the keys that read it."""
    places = positions(n_frames + 1)
    write = write_minari if form in ("hdf5", "arrow") else write_lerobot
    return write(form, folder, places[:-1], np.diff(places, axis=0).astype(np.float32))


def collect(keys: dict[str, str], cache: Path) -> tuple[float, float]:
    """CPU seconds, and this process's peak memory in MB."""
    os.environ["SRL_CACHE_DIR"] = str(cache)
    started = time.process_time()
    srl.collect(**keys)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def forked(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that the writer's memory, and each size's, is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(function, *arguments).result()


def measure(form: str, n_frames: int, call: Callable[..., Any] = forked) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        return call(collect, forked(write_dataset, form, Path(folder), n_frames), Path(folder, "cache"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=2000, help=f"of the smaller; a multiple of {EPISODE}")
    parser.add_argument("--form", nargs="+", choices=FORMS, default=FORMS)
    arguments = parser.parse_args()
    for form in arguments.form:  # load the lazy imports here, once
        measure(form, 2 * EPISODE, lambda function, *given: function(*given))
    print(f"| form | CPU s at {arguments.frames:,} frames | at 10× | growth | peak MB | at 10× |")
    print("|---|---|---|---|---|---|")
    for form in arguments.form:
        (small, least), (large, most) = (measure(form, arguments.frames * scale) for scale in (1, 10))
        cells = f"{small:.2f} | {large:.2f} | {large / small:.1f}× | {least:,.0f} | {most:,.0f}"
        print(f"| {form} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
