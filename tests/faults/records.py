"""What the fault tests compare."""

from srl.data.tensor_files import read_tensor_file
from srl.runs import checkpoint
from srl.runs.folder import RunFolder

QUICK = ("encoder=state", "budget.episodes=20", "figures.clip_steps=0", "wandb.mode=disabled")
BARE = ("data.frames=200", "figures.clip_steps=0", "wandb.mode=disabled")
TINY_NETWORK = (
    *(*BARE, "agent.width=16", "agent.learning_starts=50", "agent.replay_size=500", "agent.batch_size=32"),
    "agent.lr_final=1",  # so that the budget does not shape the learning
)
TINY_DQN = ("agent=dqn", "encoder=state", "env=grid5x5", "features.stack=2", *TINY_NETWORK)
CITED = [
    (*TINY_NETWORK, "agent=crar", "env=labyrinth_random", "eval.episodes=4"),
    (*TINY_NETWORK, "agent=drqn", "env=catcher", "env.flicker=0.5", "encoder=pixels", "eval.episodes=9"),
    ("agent=fitted_q", "agent.trees=1", "agent.stretch=100", "env=water_maze", "encoder=state", *BARE),
    ("agent=evolved", "agent.population=4", "env=catcher", "agent.trials=2", "encoder=state", *BARE),
]
ENDLESS = ("budget.steps=1000000000", "checkpoint_seconds=0")


def runs_in(folder):
    return [RunFolder(path.parent) for path in sorted(folder.glob("**/run.json"))]


def a_little_further(run):
    """A budget beyond what a stopped run has saved."""
    saved = read_tensor_file(run.agent_file, "checkpoint", checkpoint.FORMAT_VERSION)["log"]["env_steps"]
    return f"budget.steps={saved + 1000}"


def contents(run):
    """Every file, to show that nothing was touched."""
    return {path: path.read_bytes() for path in run.path.rglob("[!.]*") if path.is_file()}


def result(run):
    """All that a seed decides."""
    summary = {k: v for k, v in run.summary().items() if not k.startswith(("time/", "encoder/cached"))}
    files = (run.episodes_file, run.encoder_file, run.losses_file)
    figures = sorted(path.name for path in run.figures.glob("*"))
    return summary, figures, [path.exists() and path.read_bytes() for path in files]
