"""The greedy policy's paths in the water maze."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from srl.agents.acting import AgentPolicy
from srl.agents.base import Agent
from srl.envs.play import Player
from srl.envs.water_maze import WaterMaze
from srl.evaluation.policy import evaluation_games
from srl.features.task import FeatureTask
from srl.reporting.plotting import BLUE, ORANGE, panels

PATHS = 20


def greedy_paths(agent: Agent, task: FeatureTask, count: int = PATHS) -> list[np.ndarray]:
    """The true factors at each step of `count` episodes, from evenly spread starts."""
    paths: list[list[np.ndarray]] = [[] for _ in range(count)]
    going = set(range(count))
    with evaluation_games(task, 0, range(count), count) as games:
        for played in Player(games, AgentPolicy(agent, count), once=True):
            for game in going:
                paths[game].append(games.latest[game][1]["factors"])
            going -= {ending.game for ending in played.endings}
    return list(map(np.array, paths))


def pool_figure(maze: WaterMaze, paths: list[np.ndarray]) -> Figure:
    found = [maze.on_platform(complex(*path[-1])) for path in paths]
    title = f"Greedy paths from the dots: {sum(found)} of {len(paths)} find the platform"
    figure, (axes,) = panels(1, title, width=5.5)
    axes.add_patch(Circle((0, 0), 1, facecolor="#eaf4fb", edgecolor="black"))
    axes.add_patch(Circle((maze.platform.real, maze.platform.imag), maze.platform_radius, color=ORANGE))
    for path, won in zip(paths, found, strict=True):
        axes.plot(*path.T, "o-", markevery=[0], markersize=4, linewidth=1, color=BLUE if won else "grey")
    axes.set(xlim=(-1.03, 1.03), ylim=(1.03, -1.03), aspect="equal", frame_on=False)
    return figure
