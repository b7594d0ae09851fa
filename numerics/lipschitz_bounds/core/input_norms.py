"""The norms in which inputs are measured. Outputs are always measured in l2."""

import math
from abc import ABC, abstractmethod

import torch
from scipy.special import gammaincinv
from torch import Tensor


class InputNorm(ABC):
    """A norm that is no larger than l2."""

    name: str

    @abstractmethod
    def lengths(self, inputs: Tensor) -> Tensor:
        """(count, *shape) -> (count,)."""

    @abstractmethod
    def euclidean_ratio(self, shape: tuple[int, ...]) -> float:
        """The largest l2 norm on the unit ball."""

    def of_gaussian(self, shape: tuple[int, ...], confidence: float) -> float:
        """A length that standard normal entries stay within, with this probability."""
        return math.sqrt(2 * gammaincinv(math.prod(shape) / 2, confidence))  # a quantile of the chi law


class EuclideanNorm(InputNorm):
    name = "l2"

    def lengths(self, inputs: Tensor) -> Tensor:
        return inputs.reshape(len(inputs), -1).norm(dim=1)

    def euclidean_ratio(self, shape: tuple[int, ...]) -> float:
        return 1.0


class OperatorNorm(InputNorm):
    """The largest singular value of a square matrix."""

    name = "operator"

    def lengths(self, inputs: Tensor) -> Tensor:
        return torch.linalg.matrix_norm(inputs, 2)

    def euclidean_ratio(self, shape: tuple[int, ...]) -> float:
        return math.sqrt(shape[0])

    def of_gaussian(self, shape: tuple[int, ...], confidence: float) -> float:
        """Gordon's bound on the mean and Gaussian concentration, unless l2 gives less."""
        concentrated = 2 * math.sqrt(shape[0]) + math.sqrt(-2 * math.log1p(-confidence))
        return min(super().of_gaussian(shape, confidence), concentrated)
