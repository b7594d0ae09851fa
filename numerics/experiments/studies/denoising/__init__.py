"""A denoiser that is a certified contraction, and plug-and-play deblurring with a proved rate."""

from dataclasses import dataclass, replace
from itertools import chain

import torch

from numerics.experiments import progress
from numerics.experiments.comparison import findings
from numerics.experiments.comparison.protocol import LINEAR
from numerics.experiments.comparison.task import Examples, Task, centred
from numerics.experiments.recurrent import protocol
from numerics.experiments.report import Report, Section
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.studies.denoising import sections, trials
from numerics.experiments.studies.denoising.trials import CONTRACTION, DEEP, FREE, TIKHONOV, DenoisingTrial
from numerics.experiments.sweeps import require_finished, sweep
from numerics.images import patches, sources
from numerics.problems.superresolution import truth

_PATCH = 24
_TILE = 64
_STRIDES = (_PATCH // 2, _TILE, _TILE)


@dataclass(frozen=True, kw_only=True)
class DenoisingScale:
    """The sizes of the study.

    Attributes:
        side: that of the contraction's kernels. It has side² channels.
        counts: the most patches for training, and tiles for validation and testing.
        seconds: the budget of each Lipschitz bracket.
        deblurred: the most tiles on which deblurring is tuned, and tested, in `iterations` steps each.
    """

    side: int
    counts: tuple[int, int, int]
    steps: int
    rates: tuple[float, ...]
    seeds: int
    seconds: float
    deblurred: tuple[int, int]
    iterations: int


SCALES: dict[str, DenoisingScale] = {
    Scale.QUICK: DenoisingScale(
        side=4,
        counts=(2000, 20, 50),
        steps=300,
        rates=(1e-3, 5e-3),
        seeds=2,
        seconds=3,
        deblurred=(4, 16),
        iterations=50,
    ),
    Scale.CPU: DenoisingScale(
        side=5,
        counts=(10_000, 100, 1000),
        steps=1000,
        rates=(1e-3, 5e-3),
        seeds=3,
        seconds=20,
        deblurred=(8, 70),
        iterations=100,
    ),
    Scale.PAPER: DenoisingScale(
        side=7,
        counts=(100_000, 1000, 5000),
        steps=50_000,
        rates=(2e-4, 1e-3, 5e-3),
        seeds=5,
        seconds=120,
        deblurred=(100, 1000),
        iterations=500,
    ),
}


def run(setup: Setup) -> Report:
    scale = SCALES[setup.scale]
    progress.announce("Reading the pictures", enabled=setup.progress)
    split = sources.for_scale(setup.data, setup.scale, prefer=("t91", "set14"), smallest=_TILE)
    task = make_task(split, scale, setup.seed)
    plans = [DenoisingTrial(method, scale.side, scale.steps) for method in (CONTRACTION, FREE, DEEP)]
    tuned = protocol.tuned(setup, trials.train, plans, task, rates=scale.rates, seeds=scale.seeds)
    runs = {trial.method: found for trial, found in tuned.items()}
    runs[LINEAR] = sweep(setup, trials.train, [DenoisingTrial(LINEAR, 0, 0)], task, label="Linear filter")
    require_finished(chain(*runs.values()))

    firsts = [seeds[0] for seeds in runs.values()]
    parents = [*firsts, *runs[CONTRACTION][1:]]
    configs = [parent.config for parent in parents]
    brackets = sweep(setup, trials.certify, configs, scale.seconds, label="Certifying", parents=parents)

    blurred = _blurred(task, scale, setup.seed)
    data = (blurred, scale.iterations)
    deblurred = sweep(setup, trials.deblur, configs[: len(firsts)], data, label="Deblurring", parents=firsts)
    deblurred += sweep(setup, trials.deblur, [DenoisingTrial(TIKHONOV, 0, 0)], data, label=TIKHONOV)
    progress.announce("Proving the rate", enabled=setup.progress)
    results = sections.Results(runs, brackets, {found.config.method: found.values for found in deblurred})
    return Report(
        "Denoising: what does a certified contraction cost, and what does it buy?",
        [
            sections.conclusions(results),
            Section("Setting", [_setting(sources.described(setup.data, split), scale, task, blurred)]),
            *sections.details(results),
            Section(
                "Tuning", [protocol.rate_table({plan.method: tuned[plan] for plan in plans}, scale.rates)]
            ),
        ],
        scale,
        sections.summary(results),
    )


def make_task(split: sources.Split, scale: DenoisingScale, seed: int) -> Task:
    generator = torch.Generator().manual_seed(seed + 2**31)  # apart from the stream that training draws
    parts = []
    sizes = zip((_PATCH, _TILE, _TILE), _STRIDES, scale.counts, strict=True)
    for pictures, size in zip(vars(split).values(), sizes, strict=True):
        levels, origins = patches.cut([truth(picture) for picture in pictures.values()], *size)
        clean = centred(levels)
        parts.append(
            Examples(clean + trials.NOISE * torch.randn(clean.shape, generator=generator), clean, origins)
        )
    return Task(parts[0], parts[1], parts[2], squared=True)


def _blurred(task: Task, scale: DenoisingScale, seed: int) -> Task:
    generator = torch.Generator().manual_seed(seed + 2**30)
    parts = []
    for examples, count in zip((task.validation, task.test), scale.deblurred, strict=True):
        few = examples.thinned(count)
        noise = trials.BLUR_NOISE * torch.randn(few.targets.shape, generator=generator)
        parts.append(replace(few, inputs=trials.BLUR(few.targets) + noise))
    return replace(task, validation=parts[0], test=parts[1])


def _setting(data: str, scale: DenoisingScale, task: Task, blurred: Task) -> list[str]:
    filter_side = 2 * trials.FILTER_REACH + 1
    return [
        f"Data: {data} Training takes {_PATCH} × {_PATCH} patches of luma, and the rest {_TILE} × {_TILE} "
        f"tiles. {findings.sizes(task)}",
        f"Denoising: the noise is white and Gaussian, at {255 * trials.NOISE:.0f} of 255 levels. A PSNR is "
        "taken over the tiles of one picture, after clipping, and then averaged over pictures.",
        f"The contraction D has two {scale.side} × {scale.side} convolutions, with {scale.side**2} channels "
        "and a soft threshold between them. It starts as thresholding of each window's cosine transform. The "
        f"Lipschitz-bound penalty holds D itself, and not x − D(x), under {trials.TARGET}. At the end D is "
        "scaled up to that bound.",
        "The unconstrained network is the same, without the penalty. The deeper one subtracts "
        f"{len(trials.DEEP_WIDTHS) - 1} convolutions of 3 × 3, with {trials.DEEP_WIDTHS[1]} channels and "
        f"ReLUs, from its input. Each takes {scale.steps:,} Adam steps on batches of {trials.BATCH}, at "
        f"{scale.seeds} seeds. The best linear filter is {filter_side} × {filter_side}, by least squares.",
        f"Deblurring: {len(blurred.test)} test tiles get a periodic Gaussian blur A of width "
        f"{trials.BLUR.width} and noise of {trials.BLUR_NOISE:.0%}, which gives b. Plug-and-play starts at "
        f"b, and {scale.iterations} times replaces x by the minimiser u of η·|Au − b|² + |u − D(x)|². "
        "Tikhonov has |∇u|² as the second term. Each takes the best η of "
        f"{', '.join(map(str, trials.WEIGHTS))} on {len(blurred.validation)} validation tiles.",
    ]
