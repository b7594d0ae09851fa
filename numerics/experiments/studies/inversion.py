"""Section 6 of the ORNN paper: learn y = X⁻¹h for definite X of unknown sign."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nets import MLP, ORNN
from numerics.exhibits import Plot, Series, Table
from numerics.experiments.intervals import Interval
from numerics.experiments.recurrent import audit, protocol
from numerics.experiments.report import Report, Section
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import sweep
from numerics.experiments.training import Run
from numerics.problems import inversion

CONDITION = 4.0
BATCH = 128
BASIC = "basic ORNN"
MEMORY = "ORNN with memory"
EQUAL = "MLP, equal work"
WIDE = "MLP, wide"
Data = dict[str, tuple[Tensor, Tensor]]


@dataclass(frozen=True, kw_only=True)
class InversionScale:
    """The sizes of the study.

    Attributes:
        counts: of the training, validation and test matrices.
        products: the numbers of products with X at which the methods are compared.
        rates: the learning rates that each network tries.
        alphas: the weights of the penalty that the audited network tries.
        seconds: the budget of each Lipschitz bracket.
    """

    n: int
    counts: tuple[int, int, int]
    products: tuple[int, ...]
    steps: int
    rates: tuple[float, ...]
    alphas: tuple[float, ...]
    seeds: int
    seconds: float


SCALES: dict[str, InversionScale] = {
    Scale.QUICK: InversionScale(
        n=4,
        counts=(1000, 300, 1000),
        products=(3, 4),
        steps=150,
        rates=(0.03,),
        alphas=(0, 1e-3, 3e-2),
        seeds=2,
        seconds=2,
    ),
    Scale.CPU: InversionScale(
        n=8,
        counts=(20_000, 2000, 5000),
        products=(3, 5, 7),
        steps=1000,
        rates=(0.01, 0.03),
        alphas=(0, 1e-4, 1e-3, 3e-3, 1e-2),
        seeds=3,
        seconds=30,
    ),
    Scale.PAPER: InversionScale(
        n=32,
        counts=(200_000, 10_000, 20_000),
        products=(3, 5, 7, 9, 13),
        steps=30_000,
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


def build(trial: InversionTrial) -> nn.Module:
    n = trial.n
    depth = trial.products
    if trial.method == BASIC:
        return ORNN(n, depth, rank=n)
    if trial.method == MEMORY:
        # Two free layers can find the sign of X. The rest are Horner's rule, with learned terms added.
        horner = (torch.arange(depth) >= 2)[:, None, None] * torch.eye(n)
        return ORNN(n, depth, rank=1, level=depth - 1, fixed={"B0": horner})
    # A layer of the basic ORNN costs five products of a matrix with a vector.
    hidden = [round(5 * depth * n / (n + 1))] if trial.method == EQUAL else [4 * n * n] * 2
    return nn.Sequential(nn.Flatten(), MLP([n * n, *hidden, n]))


def train(trial: InversionTrial, data: Data, run: Run) -> dict[str, Any]:
    model: Any = build(trial).to(run.device)
    sets = {name: (X.to(run.device), y.to(run.device)) for name, (X, y) in data.items()}
    X, y = sets.pop("training")

    def draw(step: int) -> tuple[Tensor]:
        return (torch.randint(len(X), (BATCH,)),)

    def loss(rows: Tensor) -> Tensor:
        misfit = protocol.relative_errors(model(X[rows]), y[rows]).mean()
        return misfit + trial.alpha * model.penalty() if trial.alpha else misfit

    protocol.fit(run, model, loss, draw, steps=trial.steps, learning_rate=trial.learning_rate)
    run.keep(model.state_dict())
    with torch.no_grad():
        values: dict[str, Any] = {
            name: protocol.relative_errors(model(X), y).mean() for name, (X, y) in sets.items()
        }
    if isinstance(model, ORNN):
        values |= {"rank": audit.rank(model), "R": model.penalty()}
    return values | {"parameters": sum(parameter.numel() for parameter in model.parameters())}


def certify(trial: InversionTrial, data: tuple[Tensor, Tensor, float], run: Run) -> dict[str, Any]:
    X, y, seconds = data
    net: Any = build(trial)
    net.load_state_dict(run.parent)
    errors = protocol.relative_errors(net(X), y).detach()
    return audit.audit(net, errors, center=torch.zeros(trial.n, trial.n), radius=1.0, seconds=seconds)


def run(setup: Setup) -> Report:
    if setup.data is not None:
        raise ValueError("the experiment 'inversion' generates its data; leave out --data")
    scale = SCALES[setup.scale]
    data = {
        name: inversion.sample(
            count, scale.n, condition=CONDITION, sign="mixed", seed=3 * setup.seed + k, dtype=torch.float32
        )
        for k, (name, count) in enumerate(zip(("training", "validation", "test"), scale.counts, strict=True))
    }
    trials = [
        InversionTrial(method, d, scale.n, scale.steps)
        for method in (BASIC, MEMORY, EQUAL)
        for d in scale.products
    ]
    wide = InversionTrial(WIDE, 0, scale.n, scale.steps)
    runs = protocol.tuned(setup, train, [*trials, wide], data, rates=scale.rates, seeds=scale.seeds)
    errors = _classical(*data["test"], scale.products)
    for trial in trials:
        errors.setdefault(trial.method, []).append(protocol.mean(runs[trial], "test"))
    errors[WIDE] = [protocol.mean(runs[wide], "test")] * len(scale.products)

    basic_of_middle_depth = trials[len(scale.products) // 2]
    middle = runs[basic_of_middle_depth][0].config
    penalised = [dataclasses.replace(middle, alpha=alpha) for alpha in scale.alphas]
    attempts = sweep(setup, train, penalised, data, label="Penalties")
    finished = [found for found in attempts if not found.diverged]
    configs = [found.config for found in finished]
    held_out = (*data["test"], scale.seconds)
    audits = sweep(setup, certify, configs, held_out, label="Certificates", parents=finished)
    domain = f"The basic ORNN of depth {middle.products}, over the unit ball of the operator norm."
    named = {
        f"{t.method}, {t.products} products" if t.products else t.method: found for t, found in runs.items()
    }
    sections = [
        Section("Findings", _findings(errors, scale)),
        Section("Setting", _setting(scale)),
        Section("Error against the number of products", _comparison(errors, scale)),
        Section("Regulariser, bounds and certificates", audit.exhibits(finished, audits, domain)),
        Section("Tuning", [protocol.rate_table(named, scale.rates)]),
    ]
    return Report("Matrix inversion with mixed signs", sections, scale, {"test_error": errors})


def _classical(X: Tensor, y: Tensor, products: tuple[int, ...]) -> dict[str, list[Interval]]:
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


def _findings(errors: dict[str, list[Interval]], scale: InversionScale) -> list[str | list[str]]:
    last = {name: values[-1].mean for name, values in errors.items()}
    winner = min((BASIC, MEMORY), key=last.__getitem__)
    lines = []
    for name, error in last.items():
        if name != winner:
            ratio = error / last[winner]
            verb = (
                f"wins by a factor of {ratio:.3g}" if ratio > 1 else f"loses by a factor of {1 / ratio:.3g}"
            )
            lines.append(f"Against {name} ({100 * error:.4g}%), it {verb}.")
    lead = f"With {scale.products[-1]} products, the {winner} is the better of the two ORNNs."
    return [f"{lead} Its error is {100 * last[winner]:.3g}%.", lines]


def _setting(scale: InversionScale) -> list[str | list[str]]:
    training, validation, test = scale.counts
    return [
        f"X is a symmetric {scale.n} × {scale.n} matrix with random eigenvectors. Its eigenvalues are "
        f"uniform on [{1 / CONDITION:g}, 1], and half of the matrices are negated. The task is y = X⁻¹h for "
        f"a fixed h; the error is the mean of |estimate − y|/|y|. There are {training:,} training, "
        f"{validation:,} validation and {test:,} test matrices. Every network takes {scale.steps:,} Adam "
        f"steps on batches of {BATCH}, so the figures compare methods at one budget, not at convergence.",
        [
            "Neumann is the series (269), which diverges on the negative half.",
            "Chebyshev is the polynomial with the least worst-case residual on both intervals of "
            "eigenvalues.",
            "The variants with the sign first multiply X and h by the sign of X₁₁, as Theorem 6.3 "
            "suggests. That is free for a program, while a network has to spend layers on it.",
            "The basic ORNN is residual, with learned parts of full rank. Its depth is its number of "
            "products with X.",
            "The ORNN with memory reads all earlier states through rank-one terms, and has B0 = I from "
            "layer 3 on.",
            "The MLP of equal work has one hidden layer and as many multiplications as the basic ORNN "
            f"written with dense matrices. The wide one has two hidden layers of {4 * scale.n**2} units, "
            "whatever the column.",
        ],
    ]


def _comparison(errors: dict[str, list[Interval]], scale: InversionScale) -> list[Table | Plot]:
    rows = [(name, *(str(error.in_percent()) for error in row)) for name, row in errors.items()]
    series = [
        Series(
            name,
            scale.products,
            [100 * error.mean for error in row],
            "dashed" if name in inversion.POLYNOMIALS else "line",
        )
        for name, row in errors.items()
    ]
    header = ("method", *(f"{count} products" for count in scale.products))
    return [
        Table("Test error, %", header, rows, f"Means of {scale.seeds} seeds, with 95% intervals."),
        Plot("Test error", "products with X", "relative error, %", series, log_y=True),
    ]
