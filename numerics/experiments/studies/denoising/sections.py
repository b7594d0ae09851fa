"""The report of the denoising study. Every verdict in it is computed from the runs, or by the checker."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import sympy

import theory
from numerics.exhibits import Plot, Series, Table
from numerics.experiments.comparison.protocol import LINEAR
from numerics.experiments.intervals import Interval
from numerics.experiments.report import Section, Takeaway, conclusion
from numerics.experiments.studies.denoising.trials import CONTRACTION, DEEP, FREE, TIKHONOV, DenoisingTrial
from numerics.experiments.sweeps import StoredRun
from numerics.lipschitz_bounds.bracket import rounded_down, rounded_up
from numerics.problems import deblurring

AIM = 1.0
"""The most dB that the constraint should cost."""
_SETTLED = 1e-3
"""A move this long, relative to the first, is far below one grey level."""
_DIVERGED = 1000
"""A curve is drawn up to this many first moves, which is far beyond the range of any picture."""


@dataclass(frozen=True)
class Results:
    """`runs` has each denoiser's seeds. `brackets` has the first of each, then the contraction's others."""

    runs: dict[str, list[StoredRun[DenoisingTrial]]]
    brackets: list[StoredRun[DenoisingTrial]]
    deblurred: dict[str, dict[str, Any]]

    @property
    def rate(self) -> str:
        """The certified constant of the contraction that deblurs, rounded up."""
        return rounded_up(self.brackets[0].values["upper"], 3)

    @cached_property
    def proofs(self) -> list[theory.Result]:
        """None is tried without a contraction."""
        K = sympy.Rational(self.rate)
        return [theory.check(claim) for claim in deblurring.convergence(K)] if K < 1 else []

    @property
    def is_proved(self) -> bool:
        return {result.verdict for result in self.proofs} == {theory.Verdict.PROVED}

    def psnr(self, method: str) -> np.ndarray:
        """Of denoising: (seeds, pictures)."""
        return np.array([run.values["psnr"] for run in self.runs[method]])

    def lead(self, rival: str) -> Interval:
        """The rival's PSNR minus the contraction's. Widths due to seeds and pictures add in quadrature."""
        differences = self.psnr(rival) - self.psnr(CONTRACTION)
        seeds, pictures = (Interval.of(differences.mean(axis)) for axis in (1, 0))
        return Interval(seeds.mean, math.hypot(seeds.half_width, pictures.half_width))

    def deblurring_lead(self, rival: str) -> Interval:
        return Interval.of(np.subtract(self.deblurred[rival]["psnr"], self.deblurred[CONTRACTION]["psnr"]))


def summary(results: Results) -> dict[str, Any]:
    return {
        "rate": results.rate,
        "claims": {result.claim.id: result.verdict for result in results.proofs},
        "denoising_lead": {rival: results.lead(rival) for rival in (FREE, DEEP, LINEAR)},
        "deblurring_psnr": {name: np.mean(found["psnr"]) for name, found in results.deblurred.items()},
    }


def conclusions(results: Results) -> Section:
    uppers = [each.values["upper"] for each in results.brackets if each.config.method == CONTRACTION]
    cost = results.lead(FREE)
    deeper = results.lead(DEEP)
    tikhonov = results.deblurring_lead(TIKHONOV)
    best = max(
        (FREE, DEEP), key=lambda method: np.nan_to_num(results.deblurring_lead(method).mean, nan=-np.inf)
    )
    found = [
        Takeaway(
            f"The constrained denoiser is certified as a contraction at {sum(each < 1 for each in uppers)} "
            f"of {len(uppers)} seeds: for every image size, its Lipschitz constant is at most "
            f"{rounded_up(max(uppers), 3)}.",
            max(uppers) < 1,
        ),
        Takeaway(
            f"The contraction denoises {_beside(cost)} the same network without the constraint, and "
            f"{_beside(deeper)} a deeper one; the aim was to lose at most {AIM:g} dB.",
            max(cost.mean, deeper.mean) <= AIM,
        ),
        Takeaway(
            f"In deblurring, the contraction is {_beside(tikhonov)} Tikhonov, and "
            f"{_beside(results.deblurring_lead(best))} the better unconstrained denoiser.",
            tikhonov.negative and results.deblurring_lead(best).mean <= 0,
        ),
        _convergence(results),
    ]
    for method in (FREE, DEEP):
        if (kept := len(_bounded(results, method))) < len(results.deblurred[method]["moves"]):
            text = f"With the {method} denoiser the moves grow {_DIVERGED:,}-fold in {kept} steps."
            found.append(Takeaway(text, positive=True))
    return conclusion(found, _moves(results))


def _beside(lead: Interval) -> str:
    return f"{abs(lead):.2f} dB {'below' if lead.mean > 0 else 'above'}"


def _convergence(results: Results) -> Takeaway:
    if not results.is_proved:
        return Takeaway("No rate of convergence is proved for plug-and-play.", positive=False)
    moves = np.array(results.deblurred[CONTRACTION]["moves"])
    rate = float(results.rate)
    kept = bool((moves <= rate ** np.arange(len(moves))).all())
    text = (
        f"From the certified constant, the checker proves that each move of plug-and-play is at most "
        f"{results.rate} times the last, and the measured moves {'stay under' if kept else 'exceed'} that "
        f"bound: they fall to {_SETTLED:g} of the first after {_settling(moves)} steps, where it promises "
        f"{math.ceil(math.log(_SETTLED, rate))}."
    )
    return Takeaway(text, kept)


def _settling(moves: np.ndarray) -> str:
    """The number of steps after which every move is short."""
    last = np.flatnonzero(~(moves <= _SETTLED))[-1]
    return f"more than {last}" if last == len(moves) - 1 else str(last + 1)


def _bounded(results: Results, method: str) -> list[float]:
    """The moves, until they diverge."""
    return list(takewhile(lambda move: move < _DIVERGED, results.deblurred[method]["moves"]))


def _moves(results: Results) -> Plot:
    curves = {method: _bounded(results, method) for method in results.runs}
    steps = np.arange(len(curves[CONTRACTION]))
    series = [Series(method, range(len(moves)), moves) for method, moves in curves.items()]
    if results.is_proved:
        bound = (float(results.rate) ** steps).tolist()
        series.append(Series("proved for the contraction", steps.tolist(), bound, "dashed"))
    return Plot(
        "Plug-and-play deblurring: measured and proved",
        "step k",
        "length of move k, relative to the first",
        series,
        log_y=True,
        caption="The worst of the test tiles at each step, for the first seed's denoisers. The proof is for "
        "exact arithmetic, and a curve that levels off under 10⁻⁴ has met the rounding of single precision. "
        "Each ± in this report is a 95% interval over pictures and, for denoising, seeds.",
    )


def details(results: Results) -> list[Section]:
    denoising = [
        (
            method,
            float(results.psnr(method).mean()),
            "" if method == CONTRACTION else str(results.lead(method)),
            "" if method == CONTRACTION else float((results.psnr(method) - results.psnr(CONTRACTION)).max()),
            rounded_down(bracket.values["lower"], 3),
            rounded_up(bracket.values["upper"], 3),
        )
        for method, bracket in zip(results.runs, results.brackets, strict=False)
    ]
    deblurred = [
        (
            method,
            found["weight"],
            float(np.mean(found["psnr"])),
            "" if method == CONTRACTION else str(results.deblurring_lead(method)),
            _settling(np.array(found["moves"])) if found["moves"] else "",
        )
        for method, found in results.deblurred.items()
    ]
    proofs = [
        (result.claim.title, str(result.verdict), "; ".join(result.assumes)) for result in results.proofs
    ]
    lead = "lead over the contraction"
    tables = [
        Table(
            "Denoising, in dB",
            ("denoiser", "PSNR", lead, "greatest lead", "Lipschitz: lower", "upper"),
            denoising,
            "The greatest lead is over seeds and pictures. The brackets are the first seed's. Their upper "
            "ends are proved for every image size. A lower end above 1 rules out a contraction.",
        ),
        Table("Deblurring, in dB", ("prior", "η", "PSNR", lead, f"steps to {_SETTLED:g}"), deblurred),
    ]
    proof = Table(
        f"The claims, with K = {results.rate}",
        ("claim", "verdict", "it cites"),
        proofs,
        "They hold for every matrix A, every η > 0 and every size. Together they put the kth iterate within "
        "Kᵏ/(1 − K) first moves of the fixed point, which exists by Banach's theorem. They do not say how "
        "close that point is to the true picture.",
    )
    return [Section("Results", tables), Section("The proof", [proof] if proofs else ["None was tried."])]
