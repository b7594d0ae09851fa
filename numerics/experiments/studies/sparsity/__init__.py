"""The thesis of the ORNN paper: the penalty R makes a network sparse, and so it generalises better."""

from dataclasses import dataclass
from itertools import product

from numerics.experiments import progress
from numerics.experiments.report import Report, Section
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.studies.sparsity import sections, trials
from numerics.experiments.studies.sparsity.trials import DEPTH, INVERSION, SPARSE, WIDTH, SparsityTrial
from numerics.experiments.sweeps import require_finished, sweep


@dataclass(frozen=True, kw_only=True)
class SparsityScale:
    """Training sets of these `sizes` are drawn from `pairs`. As many other pairs serve for testing."""

    sizes: tuple[int, ...]
    pairs: int
    validation: int
    steps: int
    alphas: tuple[float, ...]
    seeds: int


SCALES: dict[str, SparsityScale] = {
    Scale.QUICK: SparsityScale(
        sizes=(16, 64), pairs=10_000, validation=500, steps=1500, alphas=(2e-4, 1e-3, 5e-3), seeds=3
    ),
    Scale.CPU: SparsityScale(
        sizes=(16, 64),
        pairs=30_000,
        validation=1000,
        steps=2000,
        alphas=(1e-4, 3e-4, 1e-3, 3e-3, 1e-2),
        seeds=5,
    ),
    Scale.PAPER: SparsityScale(
        sizes=(16, 32, 64, 128, 256, 1024),
        pairs=1_000_000,
        validation=5000,
        steps=100_000,
        alphas=(3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2),
        seeds=20,
    ),
}


def run(setup: Setup) -> Report:
    if setup.data is not None:
        raise ValueError("the experiment 'sparsity' generates its data; leave out --data")
    scale = SCALES[setup.scale]
    counts = {"training": scale.pairs, "validation": scale.validation, "test": scale.pairs}
    seeds = range(setup.seed, setup.seed + scale.seeds)
    configs = [
        SparsityTrial(size, scale.alphas, scale.steps, seed) for size, seed in product(scale.sizes, seeds)
    ]
    cases: sections.Cases = {}
    for target in (SPARSE, INVERSION):
        progress.announce(f"Drawing pairs for {target}", enabled=setup.progress)
        data = trials.generate(target, counts, setup.seed)
        runs = sweep(setup, trials.train, configs, data, label=f"Training for {target}")
        require_finished(runs)
        for found in runs:
            cases.setdefault(sections.Case(target, found.config.size), []).append(found.values["networks"])
    return Report(
        "Sparsity: does the penalty R make ORNNs sparse, and do they then generalise better?",
        [sections.conclusions(cases), _setting(scale), *sections.details(cases)],
        scale,
        {"chosen": sections.summary(cases)},
    )


def _setting(scale: SparsityScale) -> Section:
    items = [
        f"Network: a residual ORNN of width {WIDTH} and depth {DEPTH}, with {sections.VECTORS} weight "
        "vectors besides its biases. As in the paper, no vector may be longer than 1, and the output is "
        f"clipped. It takes {scale.steps:,} full-batch Adam steps on the squared error. Then each "
        f"vector shorter than {trials.NEGLIGIBLE:g} is set to zero, before anything is measured.",
        f"Targets: the inputs are positive definite {WIDTH} × {WIDTH} matrices X. The sparse target is such "
        f"a network with {2 * DEPTH} nonzero vectors, which is the paper's own assumption. Matrix inversion, "
        f"X⁻¹h for a fixed h, is no such network. Noise of standard deviation {trials.NOISE} is added to "
        f"each entry, so no test loss can be much below {WIDTH * trials.NOISE**2:.2g}.",
        "Methods: the penalty R is α/2 times the sum of the vectors' lengths, and weight decay α/2 times the "
        f"sum of their squares. Each takes the α, of {len(scale.alphas)}, with the least loss on "
        f"{scale.validation:,} validation pairs. Early stopping takes the step of the unpenalised run with "
        "the least loss on the same pairs.",
        f"Each of {scale.seeds} seeds draws a training set, and the initial weights that all methods share. "
        f"The gap is the loss on {scale.pairs:,} test pairs minus the training loss.",
    ]
    return Section("Setting", [items])
