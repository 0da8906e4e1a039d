"""Linear softmax classifiers of many labels, trained side by side by AtariARI's recipe."""

import numpy as np
import torch

from srl.core.progress import Advance

BATCH_SIZE = 64
PATIENCE = 15  # epochs with no better validation accuracy, after which a classifier stops
SLOW_AFTER, SLOW_BY, LEAST_LR = 6, 0.2, 1e-5
LEAST_PROBABILITY = 1e-10  # smaller ones change nothing, and lead to denormal numbers, which are very slow


class LinearClassifiers:
    """They share each batch and one weight matrix, with a row for each value that a label takes in training.

    Each has its own learning rate and stops in its own time, so each ends as it would have alone.
    """

    def __init__(self, features: np.ndarray, labels: np.ndarray, device: torch.device) -> None:
        """`labels` is (frames, labels)."""
        self.device = device
        self.classes, indices = zip(
            *(np.unique(column, return_inverse=True) for column in labels.T), strict=True
        )
        self.sizes = [len(classes) for classes in self.classes]
        self.inputs = self._with_bias(features)
        self.targets = torch.tensor(np.transpose(indices) + np.cumsum([0, *self.sizes[:-1]]), device=device)
        self.weights = self.inputs.new_zeros(sum(self.sizes), self.inputs.shape[1])

    def fit(
        self, validation: tuple[np.ndarray, np.ndarray], epochs: int, lr: float, seed: int, advance: Advance
    ) -> None:
        """`validation` is features and labels."""
        random = np.random.default_rng(seed)
        gradient, parts = torch.zeros_like(self.weights), self.weights.split(self.sizes)
        for part, its_gradient in zip(parts, gradient.split(self.sizes), strict=True):
            part.grad = its_gradient
        optimizer = torch.optim.Adam([{"params": [part]} for part in parts], lr, eps=1e-5, fused=True)
        best, stale = np.full(len(parts), -1.0), np.zeros(len(parts), int)
        for epoch in range(epochs):
            for rows in torch.tensor(random.permutation(len(self.inputs)), device=self.device).split(
                BATCH_SIZE
            ):
                self._differentiate(rows, gradient)
                optimizer.step()
            accuracy = np.mean(self.predict(validation[0]) == validation[1], axis=0)
            stale, best = np.where(accuracy > best, 0, stale + 1), np.maximum(accuracy, best)
            for part, group, waited in zip(parts, optimizer.param_groups, stale, strict=True):
                if waited >= PATIENCE:
                    part.grad = None
                elif waited and waited % SLOW_AFTER == 0:
                    group["lr"] = max(SLOW_BY * group["lr"], min(lr, LEAST_LR))
            if (stale >= PATIENCE).all():
                break
            advance(epoch + 1, epochs)
        advance(epochs, epochs)

    def predict(self, features: np.ndarray) -> np.ndarray:
        scores = (self._with_bias(features) @ self.weights.T).split(self.sizes, dim=1)
        picks = (part.argmax(dim=1).cpu().numpy() for part in scores)
        return np.column_stack([classes[pick] for classes, pick in zip(self.classes, picks, strict=True)])

    def _differentiate(self, rows: torch.Tensor, gradient: torch.Tensor) -> None:
        """The mean cross-entropy's gradient is (softmax − one-hot)ᵀ X / n. Autograd would double the time."""
        inputs, targets = self.inputs[rows], self.targets[rows]
        scores = (inputs @ self.weights.T).split(self.sizes, dim=1)
        errors = torch.cat([part.softmax(dim=1) for part in scores], dim=1).clamp_(min=LEAST_PROBABILITY)
        errors.scatter_add_(1, targets, errors.new_full(targets.shape, -1))
        torch.mm(errors.T, inputs / len(rows), out=gradient)

    def _with_bias(self, features: np.ndarray) -> torch.Tensor:
        return torch.nn.functional.pad(torch.as_tensor(features, device=self.device), (0, 1), value=1)
