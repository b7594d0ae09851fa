"""What the pairs certify about the model's expected loss."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from numerics.confidence import check_confidence
from numerics.covering import Ball, CoveringBound, Product, Sample, covering_bound
from numerics.covering.count import Coverable
from numerics.covering.spaces import MAX_DIMENSION
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.kinds import kind_for
from numerics.loading.pairs import Pairs
from numerics.risk import METHODS, risk_bound
from numerics.risk.losses import LOSSES, Loss, ValueRange, holds_labels, prepared_targets
from numerics.risk.pac_bayes import PacBayesBound, pac_bayes_bound
from numerics.risk.predictions import precision, predict
from numerics.risk.quantiles import quantile_bound

SHARES = (0.5, 0.9, 0.99)
# The pairs that stand in for an unknown space: at most this many, and this many entries.
_COVERED_PAIRS = 1000
_COVERED_ENTRIES = 2**18


@dataclass(frozen=True)
class RiskOptions:
    """What defines the loss and its range. `inputs` and `outputs` hold every possible input and target."""

    loss: str | None = None
    loss_max: float | None = None
    inputs: ValueRange | None = None
    outputs: ValueRange | None = None
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if self.loss not in (None, *LOSSES):
            raise ValueError(f"--loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        if self.loss_max is not None and not 0 < self.loss_max < math.inf:
            raise ValueError(f"--loss-max must be positive and finite, not {self.loss_max}")
        check_confidence(self.confidence, "--confidence")


@dataclass(frozen=True)
class Risk:
    """`mean` is that of the clipped loss. `bounds` and `quantiles` are empty if the pairs were trained on."""

    count: int
    confidence: float
    loss: Loss
    mean: float
    clipped: int
    bounds: dict[str, float]
    quantiles: dict[float, float]
    pac_bayes: PacBayesBound | None

    @property
    def upper(self) -> float:
        return self.pac_bayes.upper if self.pac_bayes else self.bounds["betting"]


@dataclass(frozen=True)
class Covering:
    """The regressors paper's Theorem 2 for the l2 loss: its expectation is at most `mean` + `bound.gap`."""

    bound: CoveringBound
    mean: float
    loss_max: float
    space: str


class Evaluation:
    """The model run on the pairs. Building one checks the pairs, so it comes before the long search."""

    def __init__(self, model: nn.Module, pairs: Pairs, options: RiskOptions) -> None:
        self.model = model
        self.inputs = pairs.inputs
        self.options = options
        outputs = predict(model, pairs.inputs)
        shape = tuple(outputs.shape[1:])
        self.outputs = outputs.reshape(len(outputs), -1)
        name = options.loss or ("error" if holds_labels(pairs, shape) else "mse")
        self.targets = prepared_targets(name, pairs, shape)
        own_range = None if name == "error" else _own_range(model)
        self.loss = Loss.fixed(name, options.loss_max, options.outputs or own_range, self.outputs.shape[1])
        _check_within(options.inputs, self.inputs, "input")
        _check_within(options.outputs, self.targets, "target")

    def risk(self, prior: nn.Module | None = None, seed: int = 0) -> Risk:
        """With a `prior`, the pairs count as training data, and only the randomised model is certified."""
        loss = self.loss
        confidence = self.options.confidence
        raw = loss.unclipped(self.outputs, self.targets)
        losses = raw.clamp(max=loss.maximum)
        measured = partial(
            Risk, len(raw), confidence, loss, float(losses.mean()), int((raw > loss.maximum).sum())
        )
        if prior is not None:
            return measured(bounds={}, quantiles={}, pac_bayes=self._randomised(prior, seed))
        bounds = {method: risk_bound(losses, loss.maximum, confidence, method=method) for method in METHODS}
        shares = () if loss.name == "error" else SHARES
        quantiles = {share: quantile_bound(raw, share, confidence) for share in shares}
        return measured(bounds=bounds, quantiles=quantiles, pac_bayes=None)

    def _randomised(self, prior: nn.Module, seed: int) -> PacBayesBound:
        bound = pac_bayes_bound(
            self.model,
            prior,
            self.inputs.to(precision(self.model)),
            self.targets,
            loss=self.loss.unclipped,
            loss_max=self.loss.maximum,
            confidence=self.options.confidence,
            seed=seed,
        )
        if not bound.divergence:
            raise ValueError(
                "--prior has the model's own weights: give a checkpoint from before the model saw the "
                "pairs, or leave it out if the model never did"
            )
        return bound

    def covering(self, lipschitz: float, scope: Scope) -> Covering | None:
        """None for labels, for an infinite constant, or if an input lies where the constant does not hold."""
        if self.loss.name == "error" or not math.isfinite(lipschitz) or not scope.holds(self.inputs):
            return None
        distances = self.loss.distances(self.outputs, self.targets)
        space, loss_max, words = self._stated_space(scope) or self._sampled_space(distances)
        confidence = self.options.confidence
        bound = covering_bound(
            lipschitz, space, samples=len(distances), loss_max=loss_max, confidence=confidence
        )
        return Covering(bound, float(distances.mean()), loss_max, words)

    def _stated_space(self, scope: Scope) -> tuple[Coverable, float, str] | None:
        """A set that holds every pair, the largest loss on it, and the words for it; if one was stated."""
        region = self.loss.region
        size = self.inputs[0].numel()
        if region is None or len(region.outsiders(self.targets)):
            return None
        if max(size, self.outputs.shape[1]) > MAX_DIMENSION:
            return None
        known: dict[str, Coverable] = {}
        if self.options.inputs:
            known[f"in {self.options.inputs}"] = self.options.inputs.space(size)
        if scope.ball:
            known[scope.place] = Ball(size, scope.ball.radius * scope.norm.euclidean_ratio(scope.shape))
        if not known:
            return None
        inputs, *_ = known.values()
        targets = region.space(self.outputs.shape[1])
        words = f"every input lies {' and '.join(known)}, and every target in {region}"
        return Product(inputs, targets), targets.diameter, words

    def _sampled_space(self, distances: Tensor) -> tuple[Coverable, float, str]:
        blocks = (self.inputs[0].numel(), self.outputs.shape[1])
        rows = min(_COVERED_PAIRS, max(2, _COVERED_ENTRIES // sum(blocks)))
        points = torch.cat([self.inputs[:rows].flatten(1), self.targets[:rows]], dim=1)
        return Sample(points.numpy(), blocks=blocks), float(distances.max()), f"the first {len(points)} pairs"


def _own_range(model: nn.Module) -> ValueRange | None:
    level = kind_for(model).output_limit(model)
    return ValueRange(float(level), -float(level)) if level and math.isfinite(level) else None


def _check_within(stated: ValueRange | None, rows: Tensor, what: str) -> None:
    if stated and len(outside := stated.outsiders(rows.flatten(1))):
        raise ValueError(f"{what} {int(outside[0])} lies outside the range that was given, {stated}")
