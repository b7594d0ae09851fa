"""Table 2 of the regressors paper: SRCNN enlarges pictures by a factor of 3."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nets import SRCNN
from numerics.exhibits import Picture, Table
from numerics.experiments import progress
from numerics.experiments.comparison import certificates, curves, findings, takeaways
from numerics.experiments.comparison.conclusions import Conclusion
from numerics.experiments.comparison.protocol import LINEAR, Comparison, Design, compare, grids
from numerics.experiments.comparison.study import Study
from numerics.experiments.comparison.task import Examples, Model, Task, best_filter, centred
from numerics.experiments.comparison.trials import NONE, OURS, Recipe
from numerics.experiments.intervals import Interval
from numerics.experiments.report import Report, Section, Takeaway, conclusion
from numerics.experiments.scale import Scale
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import sweep
from numerics.experiments.training import TrainingRun
from numerics.images import formats, patches, sources
from numerics.problems import superresolution as problem
from theory.papers.regressors.tables import TABLE_2

PATCH = 33
_STRIDES = (14, 14, 28)
"""Between the patches for training, validation and testing, as in the paper."""
_HELD_OUT_ONE_IN = 3
"""Of the training pictures. Test losses vary far more between pictures than between methods."""
_BICUBIC = "bicubic"
_LONGEST_SIDE = 768
"""Of the part of a picture whose PSNR is taken. It holds any picture of Set14."""
_PORTRAIT = (slice(69, 165), slice(177, 273))
"""The face in the astronaut's test band."""
_CENTRE = (..., slice(SRCNN.margin, -SRCNN.margin), slice(SRCNN.margin, -SRCNN.margin))
_VARIANT = "WO, α = hw"
"""It is not in the paper's table, and only the paper scale tries it."""
_TYPICAL_BETAS = {
    "weight decay": 2e-6,
    "Parseval": 2e-3,
    "SRIP": 2e-5,
    "spectral": 2e-5,
    "WO": 1e-6,
    _VARIANT: 1e-6,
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
Psnrs = dict[str, list[float]]
"""For each method, the mean PSNR at each seed."""


@dataclass(frozen=True, kw_only=True)
class SuperresolutionScale:
    """`counts` limits the patches of the three sets, and `pictures` those whose PSNR is taken.

    The comparison is made twice: by `design` on all training patches, and by `scarce` on `few` of them.
    """

    channels: int
    counts: tuple[int, int, int]
    pictures: int
    design: Design
    few: int
    scarce: Design


def _recipe(widths: tuple[int, int, int], **schedule: Any) -> Recipe:
    shared: dict[str, Any] = {"network": "SRCNN", "optimiser": "Adam", "bound_every": 8, "monitored": 100}
    return Recipe(widths=widths, **(shared | schedule))


def scale_for(name: str, patch_count: int) -> SuperresolutionScale:
    """The paper's schedule is in epochs, so it depends on the number of training patches."""
    betas = {method: beta for method, beta in _TYPICAL_BETAS.items() if method != _VARIANT}
    if name == Scale.QUICK:
        schedule = {"steps": 500, "halve_every": 100, "batch": 3, "bound_every": 16, "monitored": 32}
        recipe = _recipe(widths=(1, 32, 16), learning_rate=0.004, momentum=0.8, **schedule)
        design = Design(recipe, grids(betas, ratios=(0.2, 5)), seconds=0.1)
        scarce = Design(replace(recipe, steps=200, halve_every=50), grids(betas, ratios=(25,)), seconds=0.1)
        return SuperresolutionScale(
            channels=1, counts=(600, 150, 300), pictures=4, design=design, few=6, scarce=scarce
        )
    if name == Scale.CPU:
        schedule = {"steps": 1200, "halve_every": 240, "batch": 4}
        recipe = _recipe(widths=(1, 32, 16), learning_rate=0.003, momentum=0.9, **schedule)
        design = Design(recipe, grids(betas, ratios=(0.2, 1)), seconds=0.3)
        short = replace(recipe, steps=500, halve_every=100)
        scarce = Design(short, grids(betas, ratios=(25, 125)), seconds=0.3)
        return SuperresolutionScale(
            channels=1, counts=(1600, 300, 600), pictures=14, design=design, few=6, scarce=scarce
        )
    counts = (50_000, 5000, 10_000)
    batch = 100
    epoch = max(1, min(patch_count, counts[0]) // batch)
    schedule = {"steps": 15_000 * epoch, "halve_every": 1000 * epoch, "batch": batch, "monitored": 1000}
    recipe = _recipe(widths=(3, 64, 32), optimiser="SGD", learning_rate=0.01, momentum=0.0, **schedule)
    design = Design(recipe, grids(_TYPICAL_BETAS, ratios=(0.04, 0.2, 1, 5, 25, 125)), seconds=60)
    return SuperresolutionScale(
        channels=3, counts=counts, pictures=100, design=design, few=500, scarce=design
    )


def run(setup: Setup) -> Report:
    progress.announce("Reading the pictures", enabled=setup.progress)
    given = sources.for_scale(setup.data, setup.scale, prefer=("t91", "set14"), smallest=PATCH)
    published = _published(setup.data)
    split = given if setup.data is None else held_out(given)
    scale = scale_for(setup.scale, patches.count(list(split.training.values()), PATCH, _STRIDES[0]))
    task = make_task(split, scale)
    full = _study(setup, scale.design, task)
    scarce = _study(setup, scale.scarce, replace(task, training=task.training.thinned(scale.few)))
    pictures = [_middle(picture) for picture in islice(given.test.values(), scale.pictures)]
    studies = (full, scarce)
    psnrs = {_name(study): _psnrs(setup, study.comparison, pictures) for study in studies}
    if published:
        estimator = problem.in_strips(published.same_size, SRCNN.margin)
        psnrs[_name(full)][sources.NETWORK_FILE] = [problem.psnr(pictures, estimator)]
    setting = _setting(sources.described(setup.data, given), scale, task)
    return Report(
        "Super-resolution: do the regularisers of the regressors paper help?",
        [
            _conclusion(full, scarce, psnrs),
            Section("Setting", [setting]),
            Section(f"With {_name(scarce)}", [_gaps(scarce), findings.conclusions(scarce)]),
            Section(
                f"With {_name(full)}",
                [
                    _gaps(full),
                    takeaways.figure(full.comparison, _name(full)),
                    findings.conclusions(full),
                    findings.paper_noise(full),
                ],
            ),
            Section("PSNR on the test pictures", [_psnr_table(psnrs, len(pictures))]),
            *(curves.section(study.comparison, f"Training with {_name(study)}") for study in studies),
            certificates.section(scarce, f"Certificates with {_name(scarce)}"),
            Section("Reconstructions", [_reconstructions(scarce.comparison, _name(scarce))]),
            *map(_tables, studies),
        ],
        scale,
        full.results()
        | {"psnr": psnrs[_name(full)], "scarce": scarce.results() | {"psnr": psnrs[_name(scarce)]}},
    )


def held_out(split: sources.Split) -> sources.Split:
    """The split with training pictures set aside for testing, so that a gap compares like with like."""
    if len(split.training) < 2:
        return split
    training, test = sources.set_aside(split.training, _HELD_OUT_ONE_IN)
    return sources.Split(training, split.validation, test)


def _study(setup: Setup, design: Design, task: Task) -> Study:
    linear = best_filter(task.training)
    return Study(
        comparison=compare(setup, design, task, {_BICUBIC: lambda blurred: blurred[_CENTRE], LINEAR: linear}),
        printed=TABLE_2,
        printed_pictures=(91, 14),
        conclusions=_CONCLUSIONS,
        unknowns=task.training.inputs[0].numel(),
        forward=problem.lipschitz(PATCH),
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


def network_psnr(recipe: Recipe, pictures: list[NDArray], run: TrainingRun) -> dict[str, float]:
    same_size = _srcnn(recipe.load(run.parent).to(run.device))
    estimator = _on_pictures(lambda planes: same_size(planes.to(run.device)))
    return {"psnr": problem.psnr(pictures, estimator, channels=recipe.widths[0])}


def _psnrs(setup: Setup, comparison: Comparison, pictures: list[NDArray]) -> Psnrs:
    recipe = comparison.design.recipe
    scores = {
        name: [problem.psnr(pictures, estimator, channels=recipe.widths[0])]
        for name, estimator in _baseline_estimators(comparison).items()
    }
    parents = [network.outcome for method in comparison.betas for network in comparison.chosen(method)]
    outcomes = sweep(setup, network_psnr, [recipe] * len(parents), pictures, label="PSNR", parents=parents)
    for parent, outcome in zip(parents, outcomes, strict=True):
        scores.setdefault(parent.config.method, []).append(outcome.values["psnr"])
    return scores


def _baseline_estimators(comparison: Comparison) -> dict[str, problem.Estimator | None]:
    return {_BICUBIC: None, LINEAR: _on_pictures(_padded(comparison.baselines[LINEAR]))}


def _srcnn(model: nn.Module) -> problem.Estimator:
    assert isinstance(model, SRCNN)
    return model.same_size


def _padded(layer: Model) -> problem.Estimator:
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
    variant = " The variant with α = hw aims at 1-Lipschitz layers." if _VARIANT in scale.design.grids else ""
    return [
        f"Data: {data} An example is a {PATCH} × {PATCH} patch of "
        f"{'luma' if scale.channels == 1 else 'RGB'}, at the paper's strides of {_STRIDES[0]} for training "
        f"and {_STRIDES[2]} for testing. {findings.sizes(task)}",
        "Test losses and gaps are measured on held-out pictures of the training pictures' own kind. With "
        f"--data, these are one in {_HELD_OUT_ONE_IN} of them, and the data's test set gives the PSNR alone.",
        "Problem: each patch is shrunk by 3 and enlarged again, by bicubic interpolation. The loss is the "
        "mean squared error of a pixel in the central 21 × 21, on pixels of range 1. The paper defines its "
        "loss as an l2 norm, but the figures of its Table 2 fit its PSNRs only as mean squared errors.",
        f"Network: SRCNN 9-1-5 with {first} and {second} filters, trained for {scale.design.recipe}. The "
        "paper has 64 and 32, and trains on RGB for 15,000 epochs of SGD. It leaves α in (9) open: WO has "
        f"α = 1.{variant}",
        findings.METHODS,
        findings.tuning(scale.design),
        f"The comparison is repeated on about {scale.few} of the training patches, few enough to overfit. "
        f"There a regulariser tries {scale.scarce.tries} values of β, and a network takes "
        f"{scale.scarce.recipe.steps:,} steps.",
    ]


def _name(study: Study) -> str:
    return f"{len(study.comparison.task.training):,} patches"


def _conclusion(full: Study, scarce: Study, psnrs: dict[str, Psnrs]) -> Section:
    found = [
        takeaways.regularisers(full.comparison, f"With {_name(full)} for training,"),
        takeaways.regularisers(scarce.comparison, f"With only {_name(scarce)},"),
        takeaways.verdicts(scarce, f"With {_name(scarce)}, of"),
        takeaways.longer(full.comparison, f"the unregularised network with {_name(full)}"),
        takeaways.covering(full, scarce),
    ]
    scores = psnrs[_name(full)]
    if NONE in scores:
        gains = {name: np.mean(scores[NONE]) - scores[name][0] for name in (_BICUBIC, LINEAR)}
        text = (
            f"On the separate test pictures, the unregularised network trained on {_name(full)} differs by "
            f"{gains[_BICUBIC]:+.2f} dB from bicubic interpolation, and by {gains[LINEAR]:+.2f} dB from the "
            "best linear filter."
        )
        found.append(Takeaway(text, min(gains.values()) > 0))
    return conclusion(found, takeaways.figure(scarce.comparison, _name(scarce)))


def _gaps(study: Study) -> str:
    """Bicubic learns nothing, so a loss divided by its loss is free of how hard the patches are."""
    comparison = study.comparison
    if NONE not in comparison.betas:
        return "The network without a regulariser diverged."
    ours = comparison.mean_score(NONE)
    bicubic = comparison.baseline_scores[_BICUBIC]
    return (
        f"Without a regulariser, the network's loss is {ours.training.mean() / bicubic.training.mean():.0%} "
        f"of bicubic's on the training patches, and {ours.test.mean() / bicubic.test.mean():.0%} on the "
        f"held-out ones. Its gap is {ours.gap:.2g}, with a standard error of {ours.gap_error:.2g} from the "
        f"choice of pictures. Bicubic learns nothing, and has a gap of {bicubic.gap:.2g}."
    )


def _tables(study: Study) -> Section:
    tables = [findings.losses(study), certificates.table(study), curves.tuning(study.comparison)]
    return Section(f"Tables for {_name(study)}", tables)


def _psnr_table(psnrs: dict[str, Psnrs], pictures: int) -> Table:
    names = dict.fromkeys(name for scores in psnrs.values() for name in scores)
    rows = [
        (
            name,
            *(str(Interval.of(scores[name])) if name in scores else "" for scores in psnrs.values()),
            str(TABLE_2[name].psnr) if name in TABLE_2 else "",
        )
        for name in names
    ]
    return Table(
        f"Mean PSNR on the luma of {pictures} whole test pictures, in dB",
        ("method", *psnrs, "paper"),
        rows,
        "These pictures, such as Set14, may come from another distribution, so they enter no gap. Luma is "
        "in the studio range, estimates are rounded, and a border of 3 pixels is dropped. The paper gives no "
        "protocol and no bicubic row, so its column cannot be set against ours in absolute terms.",
    )


def _reconstructions(comparison: Comparison, name: str) -> Picture:
    photograph = sources.photographs().test["astronaut"][_PORTRAIT]
    estimators = _baseline_estimators(comparison)
    estimators |= {net.trial.method: _on_pictures(_srcnn(net.model())) for net in comparison.firsts()}
    channels = comparison.design.recipe.widths[0]
    estimates = [
        (method, problem.restore(photograph, estimator, channels=channels) / 255)
        for method, estimator in estimators.items()
    ]
    return Picture(
        f"Reconstructions of luma, from {name}",
        [("truth", problem.truth(photograph)[..., 0] / 255), *estimates],
        caption=sources.ASTRONAUT_CAPTION,
    )
