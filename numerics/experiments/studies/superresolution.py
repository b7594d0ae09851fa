"""Table 2 of the regressors paper: SRCNN enlarges pictures by a factor of 3."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nets import SRCNN
from numerics.exhibits import Picture, Table
from numerics.experiments.comparison import certificates, curves, findings
from numerics.experiments.comparison.conclusions import Conclusion
from numerics.experiments.comparison.measures import Score
from numerics.experiments.comparison.protocol import Comparison, Design, compare, grids
from numerics.experiments.comparison.study import Study
from numerics.experiments.comparison.task import Examples, Task, centred
from numerics.experiments.comparison.trials import NONE, OURS, Recipe
from numerics.experiments.intervals import Interval
from numerics.experiments.report import Report, Section
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import sweep
from numerics.experiments.training import Run
from numerics.images import formats, patches, sources
from numerics.problems import superresolution as problem
from numerics.problems.sensing import best_linear
from theory.papers.regressors.tables import TABLE_2

PATCH = 33
_STRIDES = (14, 14, 28)
"""Between the patches for training, validation and testing, as in the paper."""
_LONGEST_SIDE = 768
"""Of the part of a picture whose PSNR is taken. It holds any picture of Set14."""
_FILTER_PATCHES = 1000
"""For the best linear filter. Each patch gives 121 windows."""
_PORTRAIT = (slice(69, 165), slice(177, 273))
"""The face in the astronaut's test band."""
_CENTRE = (..., slice(SRCNN.margin, -SRCNN.margin), slice(SRCNN.margin, -SRCNN.margin))
_TYPICAL_BETAS = {
    "weight decay": 2e-6,
    "Parseval": 2e-3,
    "SRIP": 2e-5,
    "spectral": 2e-5,
    "WO": 1e-6,
    "WO, α = hw": 1e-6,
    OURS: 2e-5,
}
_ORTHOGONAL = ("Parseval", "SRIP", "WO")
_CONCLUSIONS = (
    Conclusion(
        "Orthogonal weights beat weight decay in test loss", "test_loss", _ORTHOGONAL, ["weight decay"]
    ),
    Conclusion("Orthogonal weights beat weight decay in gap", "gap", _ORTHOGONAL, ["weight decay"]),
    Conclusion("WO has the smallest gap", "gap", ["WO"], [NONE, "weight decay", "Parseval", "SRIP"]),
    Conclusion("WO trails Parseval and SRIP in test loss", "test_loss", ["Parseval", "SRIP"], ["WO"]),
    Conclusion("The spectral penalty does worse than those three", "test_loss", _ORTHOGONAL, ["spectral"]),
)


@dataclass(frozen=True, kw_only=True)
class SuperresolutionScale:
    """`counts` limits the patches of the three sets, and `pictures` those whose PSNR is taken."""

    channels: int
    counts: tuple[int, int, int]
    pictures: int
    design: Design


def _recipe(widths: tuple[int, int, int], **schedule: Any) -> Recipe:
    shared: dict[str, Any] = {"network": "SRCNN", "optimiser": "Adam", "bound_every": 8, "monitored": 100}
    return Recipe(widths=widths, **(shared | schedule))


def scale_for(name: str, patch_count: int) -> SuperresolutionScale:
    """The paper's schedule is in epochs, so it depends on the number of training patches."""
    if name == Scale.QUICK:
        schedule = {"steps": 500, "halve_every": 100, "batch": 3, "bound_every": 16, "monitored": 32}
        recipe = _recipe(widths=(1, 32, 16), learning_rate=0.004, momentum=0.8, **schedule)
        betas = {method: beta for method, beta in _TYPICAL_BETAS.items() if method != "WO, α = hw"}
        design = Design(recipe, grids(betas, ratios=(0.2, 5)), seconds=0.1)
        return SuperresolutionScale(channels=1, counts=(600, 150, 300), pictures=4, design=design)
    if name == Scale.CPU:
        schedule = {"steps": 1500, "halve_every": 300, "batch": 4}
        recipe = _recipe(widths=(1, 64, 32), learning_rate=0.003, momentum=0.9, **schedule)
        design = Design(recipe, grids(_TYPICAL_BETAS, ratios=(0.2, 1, 5, 25)), seconds=2)
        return SuperresolutionScale(channels=1, counts=(2000, 600, 2000), pictures=14, design=design)
    counts = (50_000, 5000, 10_000)
    batch = 100
    epoch = max(1, min(patch_count, counts[0]) // batch)
    schedule = {"steps": 15_000 * epoch, "halve_every": 1000 * epoch, "batch": batch, "monitored": 1000}
    recipe = _recipe(widths=(3, 64, 32), optimiser="SGD", learning_rate=0.01, momentum=0.0, **schedule)
    design = Design(recipe, grids(_TYPICAL_BETAS, ratios=(0.04, 0.2, 1, 5, 25, 125)), seconds=60)
    return SuperresolutionScale(channels=3, counts=counts, pictures=100, design=design)


def run(setup: Setup) -> Report:
    split = sources.for_scale(setup.data, setup.scale, prefer=("t91", "set14"), smallest=PATCH)
    published = _published(setup.data)
    scale = scale_for(setup.scale, patches.count(list(split.training.values()), PATCH, _STRIDES[0]))
    task = make_task(split, scale)
    comparison = compare(setup, scale.design, task)
    linear = best_filter(task.training.thinned(_FILTER_PATCHES))
    pictures = [_middle(picture) for picture in islice(split.test.values(), scale.pictures)]
    estimators = {"bicubic": None, "best linear": _on_pictures(_padded(linear))}
    scores = {
        name: [problem.psnr(pictures, estimator, channels=scale.channels)]
        for name, estimator in estimators.items()
    }
    if published:
        scores["srcnn_x3.npz"] = [
            problem.psnr(pictures, problem.in_strips(published.same_size, SRCNN.margin))
        ]
    scores |= _network_psnrs(setup, comparison, pictures)
    study = Study(
        comparison=comparison,
        baselines={"bicubic": Score.of(lambda y: y[_CENTRE], task), "best linear": Score.of(linear, task)},
        printed=TABLE_2,
        printed_pictures=(91, 14),
        conclusions=_CONCLUSIONS,
        unknowns=scale.channels * PATCH**2,
        forward=problem.lipschitz(PATCH),
    )
    estimators |= {net.trial.method: _on_pictures(_srcnn(net.model())) for net in comparison.firsts()}
    return Report(
        "Super-resolution: Table 2 of the regressors paper",
        [
            *findings.sections(study, _setting(sources.described(setup.data, split), scale, task)),
            Section("PSNR on whole pictures", [_psnr_table(scores, len(pictures))]),
            *certificates.sections(study),
            curves.section(comparison, layer=0),
            Section("Reconstructions", [_reconstructions(estimators, scale.channels)]),
        ],
        scale,
        study.results() | {"psnr": scores},
    )


def make_task(split: sources.Split, scale: SuperresolutionScale) -> Task:
    """As in the paper, each patch is shrunk and enlarged on its own."""
    parts = []
    for pictures, stride, limit in zip(vars(split).values(), _STRIDES, scale.counts, strict=True):
        planes = [problem.truth(picture, scale.channels) for picture in pictures.values()]
        sharp, origins = patches.cut(planes, PATCH, stride, limit)
        blurred = np.stack([problem.degrade(patch) for patch in sharp])
        parts.append(Examples(centred(blurred), centred(sharp)[_CENTRE].contiguous(), origins))
    return Task(parts[0], parts[1], parts[2], squared=True)


def best_filter(examples: Examples) -> nn.Conv2d:
    """The least-squares convolution that sees as far as SRCNN. A stride of 2 meets all phases of 3."""
    channels = examples.inputs.shape[1]
    side = 2 * SRCNN.margin + 1
    windows = nn.functional.unfold(examples.inputs, side, stride=2).mT.flatten(0, 1)
    linear = best_linear(windows, examples.targets[..., ::2, ::2].flatten(2).mT.flatten(0, 1))
    layer = nn.Conv2d(channels, channels, side)
    layer.load_state_dict({"weight": linear.weight.reshape(layer.weight.shape), "bias": linear.bias})
    return layer.requires_grad_(False)


def network_psnr(recipe: Recipe, pictures: list[NDArray], run: Run) -> dict[str, float]:
    same_size = _srcnn(recipe.load(run.parent).to(run.device))
    estimator = _on_pictures(lambda planes: same_size(planes.to(run.device)))
    return {"psnr": problem.psnr(pictures, estimator, channels=recipe.widths[0])}


def _network_psnrs(setup: Setup, comparison: Comparison, pictures: list[NDArray]) -> dict[str, list[float]]:
    parents = [network.outcome for method in comparison.betas for network in comparison.chosen(method)]
    recipes = [comparison.design.recipe] * len(parents)
    scores: dict[str, list[float]] = {method: [] for method in comparison.betas}
    outcomes = sweep(setup, network_psnr, recipes, pictures, label="PSNR", parents=parents)
    for parent, outcome in zip(parents, outcomes, strict=True):
        scores[parent.config.method].append(outcome.values["psnr"])
    return scores


def _srcnn(model: nn.Module) -> problem.Estimator:
    assert isinstance(model, SRCNN)
    return model.same_size


def _padded(layer: nn.Conv2d) -> problem.Estimator:
    return lambda planes: layer(nn.functional.pad(planes, [SRCNN.margin] * 4, mode="replicate"))


def _on_pictures(centred_model: problem.Estimator) -> problem.Estimator:
    return problem.in_strips(lambda planes: centred_model(planes - 0.5) + 0.5, SRCNN.margin)


def _middle(picture: NDArray) -> NDArray:
    top, left = (max(0, side - _LONGEST_SIDE) // 2 for side in picture.shape[:2])
    return picture[top : top + _LONGEST_SIDE, left : left + _LONGEST_SIDE]


def _published(data: Path | None) -> SRCNN | None:
    """A fully trained network for luma, if the data's folder holds one."""
    if data is None or not (path := data / sources.NETWORK_FILE).is_file():
        return None
    model = SRCNN()
    try:
        with np.load(path) as arrays:
            weights: dict[str, Tensor] = {key.replace("_", "."): torch.tensor(arrays[key]) for key in arrays}
        model.layers.load_state_dict(weights)
    except (*formats.DAMAGE, ValueError, RuntimeError) as error:
        raise ValueError(f"cannot read {path} as conv1_weight ... conv3_bias of an SRCNN: {error}") from error
    return model


def _setting(data: str, scale: SuperresolutionScale, task: Task) -> list[str]:
    _, first, second = scale.design.recipe.widths
    return [
        f"Data: {data} An example is a {PATCH} × {PATCH} patch of "
        f"{'luma' if scale.channels == 1 else 'RGB'}, at the paper's strides of {_STRIDES[0]} for training "
        f"and {_STRIDES[2]} for testing. {findings.sizes(task)}",
        "Problem: each patch is shrunk by 3 and enlarged again, by bicubic interpolation. The loss is the "
        "mean squared error of a pixel in the central 21 × 21, on pixels of range 1. The paper defines its "
        "loss as an l2 norm, but the figures of its Table 2 fit its PSNRs only as mean squared errors.",
        f"Network: SRCNN 9-1-5 with {first} and {second} filters, trained for {scale.design.recipe}. The "
        "paper trains on RGB for 15,000 epochs of SGD. It leaves α in (9) open: WO has α = 1, and the "
        "variant with α = hw aims at 1-Lipschitz layers.",
    ]


def _psnr_table(scores: dict[str, list[float]], pictures: int) -> Table:
    bicubic = scores["bicubic"][0]
    rows = [
        (
            name,
            str(Interval.of(values)),
            f"{np.mean(values) - bicubic:+.2f}",
            str(TABLE_2[name].psnr) if name in TABLE_2 else "",
        )
        for name, values in scores.items()
    ]
    return Table(
        f"Mean PSNR on the luma of {pictures} test pictures, in dB",
        ("method", "PSNR", "over bicubic", "paper"),
        rows,
        "Luma is in the studio range, estimates are rounded, and a border of 3 pixels is dropped. The paper "
        "gives no protocol and no bicubic row, so its column cannot be set against ours in absolute terms.",
    )


def _reconstructions(estimators: dict[str, problem.Estimator | None], channels: int) -> Picture:
    photograph = sources.photographs().test["astronaut"][_PORTRAIT]
    estimates = [
        (name, problem.restore(photograph, estimator, channels=channels) / 255)
        for name, estimator in estimators.items()
    ]
    return Picture(
        "Reconstructions of luma",
        [("truth", problem.truth(photograph)[..., 0] / 255), *estimates],
        caption=sources.ASTRONAUT_CAPTION,
    )
