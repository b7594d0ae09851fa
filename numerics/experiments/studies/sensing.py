"""Table 1 of the regressors paper: a five-layer network recovers pictures from half as many measurements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from numerics.exhibits import Picture
from numerics.experiments import progress
from numerics.experiments.comparison import certificates, curves, findings, takeaways
from numerics.experiments.comparison.conclusions import Conclusion
from numerics.experiments.comparison.protocol import LINEAR, Comparison, Design, compare, grids
from numerics.experiments.comparison.study import Study
from numerics.experiments.comparison.task import Examples, Model, Task, centred, nearest_distance
from numerics.experiments.comparison.trials import NONE, OURS, SKIP, Recipe
from numerics.experiments.report import Report, Section, conclusion
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import sweep
from numerics.experiments.training import TrainingRun
from numerics.images import patches, sources
from numerics.problems.sensing import Sensing, best_linear
from theory.papers.regressors.tables import TABLE_1

_LAYERS = 5
_BATCH = 100
_CIFAR_SIDE = 32
_PORTRAIT = (slice(160), slice(144, 304))
"""The face in the astronaut's test band, a whole number of tiles at every scale."""
_TYPICAL_BETAS = {
    "weight decay": 1e-4,
    "Parseval": 2e-3,
    "Parseval, 30% of rows": 1e-2,
    "SRIP": 1e-2,
    "spectral": 1e-2,
    "WO": 4e-5,
    "JO": 4e-5,
    OURS: 1e-2,
    SKIP: 2e-4,
}
_EARLIER = (NONE, "weight decay", "Parseval", "SRIP", "spectral")
_CONCLUSIONS = (
    Conclusion("WO has the least test loss", "test_loss", ["WO"], [*_EARLIER, "JO"]),
    Conclusion("WO and JO have the smallest gaps", "gap", ["WO", "JO"], _EARLIER),
    Conclusion("WO has a smaller test loss than JO", "test_loss", ["WO"], ["JO"]),
    Conclusion("WO has a smaller gap than JO", "gap", ["WO"], ["JO"]),
    Conclusion("WO and JO beat weight decay in test loss", "test_loss", ["WO", "JO"], ["weight decay"]),
    Conclusion("Parseval on all rows beats a subset", "test_loss", ["Parseval"], ["Parseval, 30% of rows"]),
)


@dataclass(frozen=True, kw_only=True)
class SensingScale:
    """Tiles of `tile` pixels a side are averaged down to `side`. `counts` limits the three sets."""

    tile: int
    side: int
    counts: tuple[int, int, int]
    design: Design


def _recipe(side: int, **schedule: Any) -> Recipe:
    unknowns = 3 * side**2
    widths = (unknowns // 2, *[unknowns] * _LAYERS)
    shared: dict[str, Any] = {"optimiser": "SGD", "learning_rate": 0.1, "batch": _BATCH, "monitored": 1000}
    return Recipe(network="MLP", widths=widths, **(shared | schedule))


def scale_for(name: str, pictures: int) -> SensingScale:
    """The paper's schedule is in epochs, so it depends on the number of training tiles, `pictures`."""
    adam = {"optimiser": "Adam", "learning_rate": 0.005, "momentum": 0.9}
    counts = (50_000, 5000, 10_000)
    if name == Scale.QUICK:
        recipe = _recipe(side=4, **adam, steps=300, halve_every=100, bound_every=8)
        design = Design(recipe, grids(_TYPICAL_BETAS, ratios=(1, 5)), seconds=0.3)
        return SensingScale(tile=8, side=4, counts=(1000, 1000, 2000), design=design)
    if name == Scale.CPU:
        # At a side of 8 a network needs minutes to converge, and there are over forty of them.
        recipe = _recipe(side=4, **adam, batch=400, steps=8000, halve_every=1250, bound_every=8)
        design = Design(recipe, grids(_TYPICAL_BETAS, ratios=(0.04, 0.2, 1)), seconds=0.5)
        return SensingScale(tile=_CIFAR_SIDE, side=4, counts=counts, design=design)
    epoch = max(1, min(pictures, counts[0]) // _BATCH)
    recipe = _recipe(
        side=_CIFAR_SIDE, momentum=0.0, steps=125 * epoch, halve_every=10 * epoch, bound_every=50
    )
    design = Design(recipe, grids(_TYPICAL_BETAS, ratios=(0.008, 0.04, 0.2, 1, 5, 25)), seconds=600)
    return SensingScale(tile=_CIFAR_SIDE, side=_CIFAR_SIDE, counts=counts, design=design)


def run(setup: Setup) -> Report:
    tile = scale_for(setup.scale, 0).tile
    progress.announce("Reading the pictures", enabled=setup.progress)
    split = sources.for_scale(setup.data, setup.scale, prefer=("cifar10", "cifar-10"), smallest=tile)
    scale = scale_for(setup.scale, patches.count(list(split.training.values()), tile, tile))
    problem = Sensing.random(3 * scale.side**2)
    task = make_task(split, scale, problem)
    inverse = torch.linalg.pinv(problem.matrix)
    baselines: dict[str, Model] = {
        "least norm": lambda measured: measured @ inverse.mT,
        LINEAR: best_linear(task.training.inputs, task.training.targets),
    }
    comparison = compare(setup, scale.design, task, baselines)
    study = Study(
        comparison=comparison,
        printed=TABLE_1,
        printed_pictures=(50_000, 10_000),
        conclusions=_CONCLUSIONS,
        unknowns=3 * scale.side**2,
        forward=problem.lipschitz,
    )
    full_size = _full_size_section(setup, split) if setup.scale == Scale.CPU else []
    setting = _setting(sources.described(setup.data, split), scale, task, problem)
    tables = [findings.losses(study), findings.paper_noise(study), certificates.table(study)]
    return Report(
        "Compressed sensing: do the regularisers of the regressors paper help?",
        [
            _conclusion(study),
            Section("Setting", [setting]),
            Section("The conclusions of the paper's Table 1", [findings.conclusions(study)]),
            *full_size,
            curves.section(comparison),
            certificates.section(study),
            Section("Reconstructions", [_reconstructions(comparison, scale, problem)]),
            Section("Tables", [*tables, curves.tuning(comparison)]),
        ],
        scale,
        study.results(),
    )


def _conclusion(study: Study) -> Section:
    comparison = study.comparison
    found = [
        takeaways.regularisers(comparison, f"With {len(comparison.task.training):,} training examples,"),
        takeaways.verdicts(study),
        takeaways.against_linear(comparison, NONE, "The paper's network, without a regulariser,"),
        takeaways.against_linear(comparison, SKIP, "The same network with a linear skip"),
        takeaways.longer(comparison),
        takeaways.covering(study),
    ]
    return conclusion(found, takeaways.figure(comparison, "Test loss and gap"))


def make_task(split: sources.Split, scale: SensingScale, problem: Sensing) -> Task:
    parts = []
    for pictures, limit in zip((split.training, split.validation, split.test), scale.counts, strict=True):
        tiles, origins = _tiles(pictures, scale.tile, limit)
        signals = _signals(tiles, scale.side)
        parts.append(Examples(problem(signals), signals, origins))
    return Task(parts[0], parts[1], parts[2], squared=False)


def _tiles(pictures: sources.Pictures, tile: int, limit: int | None) -> tuple[NDArray, NDArray]:
    return patches.cut([patches.in_colour(picture) for picture in pictures.values()], tile, tile, limit)


def _signals(tiles: NDArray, side: int) -> Tensor:
    return nn.functional.avg_pool2d(centred(tiles), tiles.shape[1] // side).flatten(1)


def _setting(data: str, scale: SensingScale, task: Task, problem: Sensing) -> list[str]:
    measurements, unknowns = problem.matrix.shape
    reduced = f", averaged down to {scale.side} × {scale.side}" if scale.side < scale.tile else ""
    return [
        f"Data: {data} An example is a colour tile of {scale.tile} × {scale.tile} "
        f"pixels{reduced}. {findings.sizes(task)}",
        f"Problem: {measurements} noise-free measurements of {unknowns} values, by a matrix whose columns "
        f"are uniform on the unit sphere (L = {problem.lipschitz:.3f}). The loss is the l2 norm of the "
        "error, on pixels of range 1. The paper does not state its pixel scale, so compare its figures by "
        "ratio.",
        f"Network: five dense layers of width {unknowns}, trained for {scale.design.recipe}. The paper has "
        "width 3072, 50,000 training images and 125 epochs of SGD, and does not give its initial weights.",
        findings.METHODS,
        "Baselines, which the paper lacks: the best linear estimator is the least-squares affine map on the "
        f"training examples. The method '{SKIP}' adds it to the network's output, starts the last layer at "
        "zero, and trains both, with weight decay β on the five layers.",
        findings.tuning(scale.design),
    ]


def full_size_baseline(side: int, tiles: dict[str, NDArray], run: TrainingRun) -> dict[str, float]:
    """The best linear estimator on tiles that are not reduced, and how far apart they lie."""
    training, test = (_signals(tiles[part], side) for part in ("training", "test"))
    problem = Sensing.random(training.shape[1])
    errors = (best_linear(problem(training), training)(problem(test)) - test).norm(dim=1)
    return {
        "error": errors.mean().item(),
        "standard_error": errors.std().item() / len(errors) ** 0.5,
        "nearest": nearest_distance(test, training),
    }


def _full_size_section(setup: Setup, split: sources.Split) -> list[Section]:
    tiles = {
        "training": _tiles(split.training | split.validation, _CIFAR_SIDE, limit=20_000)[0],
        "test": _tiles(split.test, _CIFAR_SIDE, limit=10_000)[0],
    }
    (baseline,) = sweep(
        setup, full_size_baseline, [_CIFAR_SIDE], tiles, label="Linear estimator at full size"
    )
    found = baseline.values
    best = min(row.test_loss for row in TABLE_1.values())
    text = (
        "At the paper's size, 1536 measurements of 3072 values in [0, 1], the best linear estimator fitted "
        f"to {len(tiles['training']):,} examples has a mean l2 test error of {found['error']:.3f} (standard "
        f"error {found['standard_error']:.3f}, no clipping). The paper's best network has {best}, which is "
        f"{float(best) / found['error']:.2f} times that if its pixels have the same range. A test example's "
        f"nearest training example is {found['nearest']:.2f} away on average."
    )
    return [Section("The linear baseline at full size", [text])]


def _reconstructions(comparison: Comparison, scale: SensingScale, problem: Sensing) -> Picture:
    photograph = sources.photographs().test["astronaut"][_PORTRAIT]
    signals = _signals(_tiles({"": photograph}, scale.tile, None)[0], scale.side)
    across = len(photograph) // scale.tile

    def assembled(rows: Tensor) -> NDArray:
        grid = rows.reshape(across, across, 3, scale.side, scale.side).numpy() + 0.5
        return np.einsum("abcyx->aybxc", grid).reshape(across * scale.side, -1, 3)

    models: dict[str, Model] = dict(comparison.baselines)
    models |= {network.trial.method: network.model() for network in comparison.firsts()}
    estimates = [(name, assembled(model(problem(signals)))) for name, model in models.items()]
    return Picture(
        "Reconstructions, tile by tile",
        [("truth", assembled(signals)), *estimates],
        caption=sources.ASTRONAUT_CAPTION,
    )
