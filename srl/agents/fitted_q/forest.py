"""Extremely randomised trees as flat arrays: a checkpoint can hold those, and one call walks them all."""

from typing import NamedTuple

import numba
import numpy as np

LEAF = -1  # as a child
JITTER = 1e-3  # of the targets' spread


class Forest(NamedTuple):
    """Some trees for each action. All but `roots` have a row for each node."""

    roots: np.ndarray  # (actions, trees)
    children: np.ndarray  # (nodes, 2)
    features: np.ndarray
    thresholds: np.ndarray

    def leaves(self, inputs: np.ndarray) -> np.ndarray:
        """Map (batch, features) to the nodes at which they end, as (batch, actions, trees)."""
        ends = _descend(np.ascontiguousarray(inputs, np.float32), self.roots.ravel(), *self[1:])
        return ends.T.reshape(len(inputs), *self.roots.shape)

    @classmethod
    def stumps(cls, n_actions: int, trees: int) -> Forest:
        """Every tree is the same leaf, node 0."""
        roots = np.zeros((n_actions, trees), np.int32)
        return cls(roots, np.full((1, 2), LEAF, np.int32), np.zeros(1, np.int32), np.zeros(1))

    def regrown(
        self,
        inputs: np.ndarray,
        actions: np.ndarray,
        targets: np.ndarray,
        candidates: int,
        leaf_size: int,
        random: np.random.Generator,
    ) -> Forest:
        """As many new trees. An action that has no rows gets node 0, at which no row ends."""
        from sklearn import config_context  # slow to import
        from sklearn.tree import ExtraTreeRegressor

        roots, *stump = self.stumps(*self.roots.shape)
        parts, n_nodes = [stump], 1
        # A tree stops where targets are equal. Iteration may yet part them, so it must go on.
        targets = (targets - targets.mean()) / (targets.std() or 1) + random.normal(0, JITTER, len(targets))
        learner = ExtraTreeRegressor(
            max_features=min(candidates, inputs.shape[1]),
            min_samples_split=leaf_size + 1,
            random_state=np.random.RandomState(random.integers(2**32)),
        )
        with config_context(skip_parameter_validation=True):
            for action in np.unique(actions):
                rows = np.asfortranarray(inputs[actions == action]), targets[actions == action]
                for index in range(roots.shape[1]):
                    tree = learner.fit(*rows, check_input=False).tree_
                    children = np.column_stack([tree.children_left, tree.children_right]).astype(np.int32)
                    children[children != LEAF] += n_nodes
                    parts.append([children, tree.feature.astype(np.int32), tree.threshold.copy()])
                    roots[action, index], n_nodes = n_nodes, n_nodes + tree.node_count
        return Forest(roots, *map(np.concatenate, zip(*parts, strict=True)))


@numba.njit(cache=True, boundscheck=True)
def _descend(
    inputs: np.ndarray, roots: np.ndarray, children: np.ndarray, features: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    ends = np.empty((len(roots), len(inputs)), np.int32)
    for tree, root in enumerate(roots):
        for row in range(len(inputs)):
            node = root
            while children[node, 0] != LEAF:
                node = children[node, int(inputs[row, features[node]] > thresholds[node])]
            ends[tree, row] = node
    return ends
