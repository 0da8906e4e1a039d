"""The test world as Minari's own writer stores it."""

import warnings

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from robots import world

IMAGE = spaces.Box(0, 255, (world.HEIGHT, world.WIDTH, 3), np.uint8)
SEEN = spaces.Dict(top=IMAGE, wrist=IMAGE, place=spaces.Box(0, world.WIDTH, (2,)))
PUSHES = spaces.Box(-world.STRIDE, world.STRIDE, (2,))


def everything(episode):
    return {"top": episode.frames, "wrist": world.from_the_wrist(episode.frames), "place": episode.places}


def write_minari(
    form="hdf5",
    jpeg=False,
    seen=(SEEN, everything),
    done=(PUSHES, lambda episode: episode.pushes),
    infos=lambda episode: {},
    lengths=world.LENGTHS,
):
    """Under MINARI_DATASETS_PATH. `seen` and `done` are a space, and a function that gives its values."""
    buffers = [
        EpisodeBuffer(
            observations=seen[1](episode),
            actions=done[1](episode._replace(pushes=episode.pushes[:-1], choices=episode.choices[:-1])),
            rewards=list(episode.rewards[:-1]),
            terminations=list(episode.ended[:-1]),
            truncations=list(~episode.ended[:-1] & (np.arange(len(episode.ended) - 1, 0, -1) == 1)),
            infos=infos(episode),
        )
        for episode in world.episodes(lengths)
    ]
    with warnings.catch_warnings(action="ignore"):  # it asks for an author and the like
        return minari.create_dataset_from_buffers(
            "test/square-v0",
            buffers,
            observation_space=seen[0],
            action_space=done[0],
            data_format=form,
            jpeg_encoding=jpeg,
        )
