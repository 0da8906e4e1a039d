"""Time and peak memory of `train_encoder.py data=recording` as the recording grows tenfold.

python benchmarks/recordings.py [--frames 10000] [--encoder sfa] [--form npy]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

TRAIN_ENCODER = Path(__file__).parents[1] / "train_encoder.py"
SIDE, SQUARE = 96, 12


def positions(n_frames: int) -> np.ndarray:
    """A square that bounces off the walls, with periods that never line up."""
    travelled = np.arange(n_frames)[:, None] * [0.0173 * np.sqrt(2), 0.0111 * np.pi]
    return (np.abs(travelled % 2 - 1) * (SIDE - SQUARE)).astype(int)


def draw(places: np.ndarray) -> Iterator[np.ndarray]:
    for x, y in places:
        frame = np.full((SIDE, SIDE), 40, np.uint8)
        frame[y : y + SQUARE, x : x + SQUARE] = 230
        yield frame


def write_recording(path: Path, places: np.ndarray) -> None:
    """Frame by frame: a child's peak memory starts from its parent's, which must stay small."""
    if path.suffix == ".npy":
        with path.open("wb") as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": (len(places), SIDE, SIDE)}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(frame.tobytes() for frame in draw(places))
    elif path.suffix == ".mkv":
        with av.open(str(path), "w") as container:
            stream = container.add_stream("ffv1", rate=30, width=SIDE, height=SIDE, pix_fmt="gray")
            for frame in draw(places):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
            container.mux(stream.encode())
    else:
        path.mkdir()
        for number, frame in enumerate(draw(places)):
            Image.fromarray(frame).save(path / f"frame{number}.png")


def measure(n_frames: int, form: str, encoder: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path, labels, run = (Path(scratch, name) for name in (f"take.{form}", "labels.csv", "run"))
        places = positions(n_frames)
        write_recording(path, places)
        np.savetxt(labels, places, "%d", ",", header="x,y", comments="")
        options = ["data=recording", f"data.path={path}", f"data.labels={labels}", f"encoder={encoder}"]
        options += [f"hydra.run.dir={run}", f"cache_dir={scratch}/cache", "wandb.mode=disabled"]
        process = subprocess.Popen([sys.executable, TRAIN_ENCODER, *options], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The run failed.")
        summary = json.loads((run / "summary.json").read_text(encoding="utf-8"))
    return (
        f"| {form} | {n_frames:,} | {summary['time/collect_s']:.1f} | {summary['time/encoder_fit_s']:.1f} | "
        f"{usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss / 1024:,.0f} | "
        f"{summary['probe/r2/x']:.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000, help="of the shorter recording")
    parser.add_argument("--encoder", default="sfa")
    parser.add_argument("--form", nargs="+", choices=["npy", "mkv", "png"], default=["npy", "mkv", "png"])
    arguments = parser.parse_args()
    print("| form | frames | reading, s | fitting, s | whole command, CPU s | peak memory, MB | R² of x |")
    print("|---|---|---|---|---|---|---|")
    for form in arguments.form:
        for n_frames in (arguments.frames, 10 * arguments.frames):
            print(measure(n_frames, form, arguments.encoder), flush=True)


if __name__ == "__main__":
    main()
