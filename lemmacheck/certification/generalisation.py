"""What the pairs certify about the model's expected loss."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lemmacheck.certification.domain import Domain
from lemmacheck.certification.losses import LOSSES, Loss, Region, holds_labels, prepared_targets
from lemmacheck.certification.pairs import Pairs, precision, predict
from nets import ORNN
from numerics.covering import Ball, CoveringBound, Product, Sample, covering_bound
from numerics.covering.count import Coverable
from numerics.covering.spaces import MAX_DIMENSION
from numerics.risk import METHODS, risk_bound
from numerics.risk.pac_bayes import PacBayesBound, pac_bayes_bound
from numerics.risk.quantiles import quantile_bound

SHARES = (0.5, 0.9, 0.99)
_COVERED_ENTRIES = 2**18  # of the pairs that stand in for an unknown space


@dataclass(frozen=True)
class RiskOptions:
    loss: str | None = None
    loss_max: float | None = None
    inputs: Region | None = None
    outputs: Region | None = None
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if self.loss not in (None, *LOSSES):
            raise ValueError(f"--loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        if self.loss_max is not None and not 0 < self.loss_max < math.inf:
            raise ValueError(f"--loss-max must be positive and finite, not {self.loss_max}")
        if not 0 < self.confidence < 1:
            raise ValueError(f"--confidence must lie between 0 and 1, as 0.95 does, not {self.confidence}")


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
        self.model, self.inputs, self.options = model, pairs.inputs, options
        outputs = predict(model, pairs.inputs)
        shape, self.outputs = tuple(outputs.shape[1:]), outputs.reshape(len(outputs), -1)
        name = options.loss or ("error" if holds_labels(pairs, shape) else "mse")
        self.targets = prepared_targets(name, pairs, shape)
        region = options.outputs or (None if name == "error" else _truncation(model))
        self.loss = Loss.fixed(name, options.loss_max, region, self.outputs.shape[1])
        for what, rows, stated in (
            ("input", self.inputs, options.inputs),
            ("target", self.targets, options.outputs),
        ):
            if stated and len(outside := stated.outsiders(rows.flatten(1))):
                raise ValueError(f"{what} {int(outside[0])} lies outside the range that was given, {stated}")

    def risk(self, prior: nn.Module | None = None, seed: int = 0) -> Risk:
        """With a `prior`, the pairs count as training data, and only the randomised model is certified."""
        loss, confidence = self.loss, self.options.confidence
        raw = loss.unclipped(self.outputs, self.targets)
        losses = raw.clamp(max=loss.maximum)
        summary = (len(raw), confidence, loss, float(losses.mean()), int((raw > loss.maximum).sum()))
        if prior is not None:
            inputs = self.inputs.to(precision(self.model))
            randomised = pac_bayes_bound(
                self.model,
                prior,
                inputs,
                self.targets,
                loss=loss.unclipped,
                loss_max=loss.maximum,
                confidence=confidence,
                seed=seed,
            )
            if not randomised.divergence:
                raise ValueError(
                    "--prior has the model's own weights: give a checkpoint from before the model saw the "
                    "pairs, or leave it out if the model never did"
                )
            return Risk(*summary, {}, {}, randomised)
        bounds = {method: risk_bound(losses, loss.maximum, confidence, method=method) for method in METHODS}
        shares = () if loss.name == "error" else SHARES
        return Risk(
            *summary, bounds, {share: quantile_bound(raw, share, confidence) for share in shares}, None
        )

    def covering(self, lipschitz: float, domain: Domain) -> Covering | None:
        """None for labels, for an infinite constant, or if an input lies where the constant does not hold."""
        if self.loss.name == "error" or not math.isfinite(lipschitz) or not domain.holds(self.inputs):
            return None
        distances = self.loss.distances(self.outputs, self.targets)
        space, loss_max, words = self._stated_space(domain) or self._sampled_space(distances)
        bound = covering_bound(
            lipschitz, space, samples=len(distances), loss_max=loss_max, confidence=self.options.confidence
        )
        return Covering(bound, float(distances.mean()), loss_max, words)

    def _stated_space(self, domain: Domain) -> tuple[Coverable, float, str] | None:
        size, stated, region = self.inputs[0].numel(), self.options.inputs, self.loss.region
        if region is None or len(region.outsiders(self.targets)) or not (stated or domain.radius):
            return None
        if max(size, self.outputs.shape[1]) > MAX_DIMENSION:
            return None
        inputs = stated.space(size) if stated else Ball(size, domain.euclidean_radius)
        where = " and ".join([f"in {stated}"] * bool(stated) + [str(domain)] * bool(domain.radius))
        targets = region.space(self.outputs.shape[1])
        return (
            Product(inputs, targets),
            targets.diameter,
            f"every input lies {where}, and every target in {region}",
        )

    def _sampled_space(self, distances: Tensor) -> tuple[Coverable, float, str]:
        blocks = (self.inputs[0].numel(), self.outputs.shape[1])
        rows = min(1000, max(2, _COVERED_ENTRIES // sum(blocks)))
        points = torch.cat([self.inputs[:rows].flatten(1), self.targets[:rows]], dim=1)
        return Sample(points.numpy(), blocks=blocks), float(distances.max()), f"the first {len(points)} pairs"


def _truncation(model: nn.Module) -> Region | None:
    level = model.truncation if isinstance(model, ORNN) else None
    return Region(float(level), -float(level)) if level and math.isfinite(level) else None
