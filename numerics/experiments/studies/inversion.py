"""Section 6 of the ORNN paper: learn y = X⁻¹h for definite X of unknown sign."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nets import MLP, ORNN
from nets.wave_ornn import chebyshev_steps
from numerics.exhibits import Plot, Series, Table
from numerics.experiments import progress, storage
from numerics.experiments.intervals import Interval
from numerics.experiments.recurrent import audit, protocol
from numerics.experiments.report import Report, Section, Takeaway, conclusion
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import StoredRun, sweep
from numerics.experiments.training import TrainingRun
from numerics.problems import inversion

CONDITION = 4.0
BASIC = "basic ORNN"
MEMORY = "ORNN with memory"
SIGNED = "ORNN with the sign"
EQUAL = "MLP, equal work"
WIDE = "MLP, wide"
NETWORKS = (BASIC, MEMORY, SIGNED, EQUAL, WIDE)
_CHEBYSHEV = "Chebyshev with the sign"
_CORRECTION = 0.03
"""Scales the factors and the learning rate of a network that starts from a good polynomial."""
_CONVERGED = 0.05
"""The share of its error that a converged network may still shed when its steps are doubled."""
Errors = dict[str, list[Interval]]
Data = dict[str, tuple[Tensor, Tensor]]


@dataclass(frozen=True, kw_only=True)
class InversionScale:
    """The sizes of the study.

    Attributes:
        counts: of the training, validation and test matrices.
        products: the numbers of products with X at which the methods are compared.
        steps: for each network, on batches of `batch`.
        rates: the learning rates that each network tries.
        alphas: the weights of the penalty that the audited network tries.
        seconds: the budget of each Lipschitz bracket.
    """

    n: int
    counts: tuple[int, int, int]
    products: tuple[int, ...]
    steps: Mapping[str, int]
    batch: int
    rates: tuple[float, ...]
    alphas: tuple[float, ...]
    seeds: int
    seconds: float


SCALES: dict[str, InversionScale] = {
    Scale.QUICK: InversionScale(
        n=4,
        counts=(1000, 300, 1000),
        products=(3, 4),
        steps=dict.fromkeys(NETWORKS, 150),
        batch=128,
        rates=(0.03,),
        alphas=(0, 1e-3, 3e-2),
        seeds=2,
        seconds=2,
    ),
    Scale.CPU: InversionScale(
        n=8,
        counts=(20_000, 2000, 5000),
        products=(3, 5),
        steps={BASIC: 32_000, MEMORY: 10_000, SIGNED: 3000, EQUAL: 8000, WIDE: 5000},
        batch=512,
        rates=(0.01,),
        alphas=(0.0, 1e-3),
        seeds=2,
        seconds=10,
    ),
    Scale.PAPER: InversionScale(
        n=32,
        counts=(200_000, 10_000, 20_000),
        products=(3, 5, 7, 9, 13),
        steps=dict.fromkeys(NETWORKS, 30_000),
        batch=128,
        rates=(1e-3, 3e-3, 0.01),
        alphas=(0, 1e-5, 1e-4, 1e-3, 1e-2),
        seeds=3,
        seconds=600,
    ),
}


@dataclass(frozen=True)
class InversionTrial:
    method: str
    products: int
    n: int
    steps: int
    alpha: float = 0.0
    learning_rate: float = 0.0
    seed: int = 0
    batch: int = storage.added(128)


class _SignedORNN(ORNN):
    """Is told the sign of X, and starts as Chebyshev's iteration for positive definite matrices."""

    def __init__(self, n: int, depth: int) -> None:
        steps = torch.tensor(chebyshev_steps(depth + 1, 1 / CONDITION, 1))
        h = inversion.right_hand_side(n, torch.float32) / CONDITION
        fixed: dict[str, Any] = {"A0": 1.0, "B0": -steps[1:, None, None] * torch.eye(n)}
        super().__init__(n, depth, rank=n, fixed=fixed, h0=steps[0] * h)
        with torch.no_grad():
            self.factors *= _CORRECTION
            self.biases.zero_()
            self.biases[:, 0] = steps[1:, None] * h

    def forward(self, X: Any) -> Tensor:
        sign = X[..., 0, :1].sign()
        return sign * super().forward(sign[..., None] * X)


def build(trial: InversionTrial) -> nn.Module:
    n = trial.n
    depth = trial.products
    if trial.method == BASIC:
        return ORNN(n, depth, rank=n)
    if trial.method == SIGNED:
        return _SignedORNN(n, depth)
    if trial.method == MEMORY:
        # Two free layers can find the sign of X. The rest are Horner's rule, with learned terms added.
        horner = (torch.arange(depth) >= 2)[:, None, None] * torch.eye(n)
        return ORNN(n, depth, rank=1, level=depth - 1, fixed={"B0": horner})
    # A layer of the basic ORNN costs five products of a matrix with a vector.
    hidden = [round(5 * depth * n / (n + 1))] if trial.method == EQUAL else [4 * n * n] * 2
    return nn.Sequential(nn.Flatten(), MLP([n * n, *hidden, n]))


def train(trial: InversionTrial, data: Data, run: TrainingRun) -> dict[str, Any]:
    model: Any = build(trial).to(run.device)
    sets = {name: (X.to(run.device), y.to(run.device)) for name, (X, y) in data.items()}
    X, y = sets.pop("training")

    def draw(step: int) -> tuple[Tensor]:
        return (torch.randint(len(X), (trial.batch,)),)

    def loss(rows: Tensor) -> Tensor:
        misfit = protocol.relative_errors(model(X[rows]), y[rows]).mean()
        return misfit + trial.alpha * model.penalty() if trial.alpha else misfit

    rate = trial.learning_rate * (_CORRECTION if trial.method == SIGNED else 1)
    protocol.fit(run, model, loss, draw, steps=trial.steps, learning_rate=rate)
    run.keep(model.state_dict())
    with torch.no_grad():
        values: dict[str, Any] = {
            name: protocol.relative_errors(model(X), y).mean() for name, (X, y) in sets.items()
        }
    if isinstance(model, ORNN):
        values |= {"rank": audit.rank(model), "R": model.penalty()}
    return values | {"parameters": sum(parameter.numel() for parameter in model.parameters())}


def certify(trial: InversionTrial, data: tuple[Tensor, Tensor, float], run: TrainingRun) -> dict[str, Any]:
    X, y, seconds = data
    net: Any = build(trial)
    net.load_state_dict(run.parent)
    errors = protocol.relative_errors(net(X), y).detach()
    return audit.audit(net, errors, center=torch.zeros(trial.n, trial.n), radius=1.0, seconds=seconds)


def run(setup: Setup) -> Report:
    if setup.data is not None:
        raise ValueError("the experiment 'inversion' generates its data; leave out --data")
    scale = SCALES[setup.scale]
    data = _generate(setup, scale)
    plans = {
        method: [
            InversionTrial(
                method, 0 if method == WIDE else d, scale.n, scale.steps[method], batch=scale.batch
            )
            for d in scale.products
        ]
        for method in NETWORKS
    }
    trials = list(dict.fromkeys(trial for row in plans.values() for trial in row))
    runs = protocol.tuned(setup, train, trials, data, rates=scale.rates, seeds=scale.seeds)
    errors = {method: [protocol.mean(runs[trial], "test") for trial in row] for method, row in plans.items()}
    errors = _classical(*data["test"], scale.products) | errors

    middle = {method: runs[row[len(row) // 2]][0] for method, row in plans.items()}
    halved = [dataclasses.replace(found.config, steps=found.config.steps // 2) for found in middle.values()]
    shorter = sweep(setup, train, halved, data, label="Half as long")
    penalised = [dataclasses.replace(middle[BASIC].config, alpha=alpha) for alpha in scale.alphas]
    attempts = sweep(setup, train, penalised, data, label="Penalties")
    finished = [found for found in attempts if not found.diverged]
    configs = [found.config for found in finished]
    held_out = (*data["test"], scale.seconds)
    audits = sweep(setup, certify, configs, held_out, label="Certificates", parents=finished)
    domain = f"The basic ORNN of depth {penalised[0].products}, over the unit ball of the operator norm."
    named = {
        f"{t.method}, {t.products} products" if t.products else t.method: found for t, found in runs.items()
    }
    changes = {
        method: _change(half, whole) for (method, whole), half in zip(middle.items(), shorter, strict=True)
    }
    sections = [
        _conclusion(errors, changes, scale),
        Section("Setting", _setting(scale)),
        Section("Errors", [_error_table(errors, scale), _convergence(list(middle.values()), shorter)]),
        Section("Regulariser, bounds and certificates", audit.exhibits(finished, audits, domain)),
        Section("Tuning", [protocol.rate_table(named, scale.rates)]),
    ]
    title = "Matrix inversion: can an ORNN beat the classical iterations?"
    return Report(title, sections, scale, {"test_error": errors})


def _generate(setup: Setup, scale: InversionScale) -> Data:
    sets = list(enumerate(zip(("training", "validation", "test"), scale.counts, strict=True)))
    return {
        name: inversion.sample(
            count, scale.n, condition=CONDITION, sign="mixed", seed=3 * setup.seed + k, dtype=torch.float32
        )
        for k, (name, count) in progress.tracked("Drawing matrices", sets, enabled=setup.progress)
    }


def _classical(X: Tensor, y: Tensor, products: tuple[int, ...]) -> Errors:
    X = X.double()
    y = y.double()
    h = inversion.right_hand_side(X.shape[-1]) / CONDITION
    return {
        name: [
            Interval.of([protocol.relative_errors(solve(X, h, d, CONDITION), y).mean().item()])
            for d in products
        ]
        for name, solve in inversion.POLYNOMIALS.items()
    }


def _conclusion(errors: Errors, changes: dict[str, float], scale: InversionScale) -> Section:
    last = {name: values[-1].mean for name, values in errors.items()}
    strongest = min(inversion.POLYNOMIALS, key=last.__getitem__)
    best = min((BASIC, MEMORY), key=last.__getitem__)

    def compared(subject: str, method: str, rival: str, described: str) -> Takeaway:
        factor = last[method] / last[rival]
        if errors[method][-1].is_near(errors[rival][-1]):
            text = (
                f"{subject} is within the noise of {described}: its error is "
                f"{errors[method][-1].in_percent()}%, against {errors[rival][-1].in_percent()}%."
            )
            return Takeaway(text, False)
        verb = f"beats {described} by" if factor < 1 else f"loses to {described} by"
        text = (
            f"{subject} {verb} a factor of {float(f'{max(factor, 1 / factor):.3g}'):,g}: its error is "
            f"{100 * last[method]:.3g}%, against {100 * last[rival]:.3g}%."
        )
        return Takeaway(text, factor < 1)

    products = f"With {scale.products[-1]} products"
    rival = min((EQUAL, WIDE), key=last.__getitem__)
    found = [
        compared(
            f"{products}, the best ORNN that is trained from scratch ({best})",
            best,
            strongest,
            f"the strongest baseline, {strongest},",
        ),
        compared(f"The {best}", best, rival, f"the better MLP ({rival})"),
        compared(
            f"An ORNN that is told the sign of X and starts from {_CHEBYSHEV}",
            SIGNED,
            _CHEBYSHEV,
            "that start",
        ),
    ]
    if changes[best] < -_CONVERGED:
        text = f"The {best} has not converged: the last doubling of its steps gained {-changes[best]:.0%}."
        found.append(Takeaway(text, False))
    series = [
        Series(
            name,
            scale.products,
            [100 * error.mean for error in row],
            "line" if name in NETWORKS else "dashed",
        )
        for name, row in errors.items()
        if name != "Neumann"
    ]
    caption = "Dashed methods learn nothing. The plain Neumann series diverges, and is left out."
    plot = Plot("Test error", "products with X", "relative error, %", series, log_y=True, caption=caption)
    return conclusion(found, plot)


def _setting(scale: InversionScale) -> list[str | list[str]]:
    training, validation, test = scale.counts
    return [
        f"X is a symmetric {scale.n} × {scale.n} matrix with random eigenvectors. Its eigenvalues are "
        f"uniform on [{1 / CONDITION:g}, 1], and half of the matrices are negated. The task is y = X⁻¹h for "
        f"a fixed h; the error is the mean of |estimate − y|/|y|. There are {training:,} training, "
        f"{validation:,} validation and {test:,} test matrices. Methods are compared at equal "
        f"numbers of products of X with a vector. Networks are trained by Adam on batches of {scale.batch}.",
        [
            "Neumann is the series (269), which diverges on the negative half.",
            "Chebyshev is the polynomial with the least worst-case residual on both intervals of "
            "eigenvalues.",
            "The variants with the sign first multiply X and h by the sign of X₁₁, as Theorem 6.3 "
            "suggests. That is free for a program, while a network has to spend layers on it.",
            "Conjugate gradients adapt their polynomial to each matrix, whatever its sign, and are exact "
            f"after {scale.n} products.",
            "The basic ORNN is residual, with learned parts of full rank. Its depth is its number of "
            "products with X.",
            "The ORNN with memory reads all earlier states through rank-one terms, and has B0 = I from "
            "layer 3 on.",
            "The ORNN with the sign is a basic one that gets X times its sign. Its fixed parts are "
            f"Chebyshev's steps, and its learning rate is {_CORRECTION:g} times the listed one.",
            "The MLP of equal work has one hidden layer and as many multiplications as the basic ORNN "
            f"written with dense matrices. The wide one has two hidden layers of {4 * scale.n**2} units, "
            "whatever the number of products.",
        ],
    ]


def _error_table(errors: Errors, scale: InversionScale) -> Table:
    ordered = sorted(errors, key=lambda name: errors[name][-1].mean)
    rows = [(name, *(str(error.in_percent()) for error in errors[name])) for name in ordered]
    header = ("method", *(f"{count} products" for count in scale.products))
    return Table("Test error, %", header, rows, f"Means of {scale.seeds} seeds, with 95% intervals.")


def _validation(found: StoredRun[InversionTrial]) -> float:
    return protocol.mean([found], "validation").in_percent().mean


def _change(half: StoredRun[InversionTrial], whole: StoredRun[InversionTrial]) -> float:
    """The share by which twice the steps change the validation error."""
    return _validation(whole) / _validation(half) - 1


def _convergence(runs: list[StoredRun[InversionTrial]], shorter: list[StoredRun[InversionTrial]]) -> Table:
    rows = []
    for whole, half in zip(runs, shorter, strict=True):
        before = _validation(half)
        after = _validation(whole)
        change = f"{_change(half, whole):+.0%}"
        rows.append((whole.config.method, f"{whole.config.steps:,}", before, after, change))
    return Table(
        "Has training converged?",
        ("network", "steps", "error with half the steps, %", "with all, %", "change"),
        rows,
        f"Validation errors at the first seed, with {runs[0].config.products} products. The learning rate "
        "falls to zero within each run, which flattens any curve, so the test is a second, shorter run.",
    )
