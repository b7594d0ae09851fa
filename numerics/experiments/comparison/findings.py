"""The parts of a report that set our losses and gaps beside the paper's."""

import math

import numpy as np

from numerics.exhibits import Table
from numerics.experiments.comparison.conclusions import difference
from numerics.experiments.comparison.protocol import Design
from numerics.experiments.comparison.study import Study
from numerics.experiments.comparison.task import Task
from numerics.experiments.comparison.trials import NONE
from numerics.experiments.intervals import Interval

METHODS = (
    "Methods: WO and JO are the paper's own penalties, which push a layer's weights or its Jacobian towards "
    "orthogonality. Parseval and SRIP are earlier ways to orthogonal weights. The spectral penalty is on "
    "each layer's largest singular value. The Lipschitz-bound penalty is not in the paper: it is "
    "β log(1 + K), for a differentiable upper bound K on the Lipschitz constant."
)


def tuning(design: Design) -> str:
    return (
        f"Tuning: the paper gives no weight β for a regulariser. Each tries "
        f"{design.tries} values at the first seed and keeps the one of least "
        f"validation loss, which is then run at {design.seeds} seeds in all. The learning rate is shared. "
        "Estimates are clipped to the range of a pixel."
    )


def sizes(task: Task) -> str:
    parts = {"training": task.training, "validation": task.validation, "testing": task.test}
    counts = [f"{len(part):,} from {len(np.unique(part.sources)):,} for {use}" for use, part in parts.items()]
    return f"Examples, and the pictures that they come from: {', '.join(counts)}."


def conclusions(study: Study) -> Table:
    rows = [
        (conclusion.text, conclusion.in_table(study.printed), verdict, evidence)
        for conclusion, (verdict, evidence) in zip(study.conclusions, study.verdicts, strict=True)
    ]
    return Table(
        "The paper's conclusions",
        ("conclusion", "in the paper's own table", "here", "pairs of methods, and the least favourable"),
        rows,
        "A conclusion is reproduced if each pair of methods that it orders differs that way beyond a 95% "
        "interval, and contradicted if one pair differs the other way. Intervals cover seeds and pictures, "
        "and are not widened for the number of pairs. A verdict holds for the setting below: unless that "
        "is the paper's, it neither confirms nor refutes the paper's own runs.",
    )


def losses(study: Study) -> Table:
    comparison = study.comparison
    rows: list[tuple[str | float, ...]] = []
    for method in comparison.methods:
        printed = study.printed.get(method)
        paper = (str(printed.test_loss), str(printed.gap)) if printed else ("", "")
        if not (networks := comparison.chosen(method)):
            rows.append((method, "", "0", "diverged", "", "", "", *paper))
            continue
        rows.append(
            (
                method,
                "" if method == NONE else comparison.betas[method],
                str(len(networks)),
                str(Interval.of(network.score.test.mean() for network in networks)),
                "" if method == NONE else str(difference(comparison, "test_loss", method, NONE)),
                str(Interval.of(network.score.gap for network in networks)),
                f"{comparison.mean_score(method).gap_error:.2g}",
                *paper,
            )
        )
    for name, score in comparison.baseline_scores.items():
        rows.append((name, "", "", float(score.test.mean()), "", score.gap, f"{score.gap_error:.2g}", "", ""))
    header = ("method", "β", "seeds", "test loss", "against none", "gap", "standard error of the gap")
    return Table(
        "Our figures beside the paper's",
        (*header, "paper: test loss", "paper: gap"),
        rows,
        "All are estimates. The gap is test loss minus training loss, and the paper's is its absolute "
        "value. After a test loss or a gap, ± is a 95% interval over seeds; the standard error is what the "
        f"choice of pictures adds. The {next(iter(comparison.baselines))} baseline learns nothing, so its "
        "gap shows how much the two sets of pictures differ by themselves.",
    )


def paper_noise(study: Study) -> Table:
    comparison = study.comparison
    sampling = math.sqrt(sum(1 / count for count in study.printed_pictures))
    rows = []
    for method, printed in study.printed.items():
        if method in comparison.betas:
            means = comparison.task.test.picture_means(comparison.mean_score(method).test)
            spread = means.std(ddof=1) / means.mean() if len(means) > 1 else math.nan
            error = float(printed.test_loss) * spread * sampling
            rows.append((method, str(printed.gap), f"{error:.2g}", f"{float(printed.gap) / error:.2g}"))
    training, test = study.printed_pictures
    return Table(
        "How much noise the paper's gaps may hold",
        ("method", "paper: gap", "estimated standard error", "gap over standard error"),
        rows,
        f"The paper gives no error bars. This estimate takes its {training:,} training and {test:,} test "
        "pictures, and assumes that its losses vary between pictures as ours do, in proportion to their "
        "mean. A gap under 2 standard errors cannot be told from zero.",
    )
