"""The steps of `lemmacheck certify` and of `lemmacheck recheck`."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from lemmacheck.certification.biases import Biases
from lemmacheck.certification.certificate_report import Findings
from lemmacheck.certification.saved import CERTIFICATE, Saved
from lemmacheck.certification.statements import Limit, bracket_line, risk_line
from lemmacheck.extras import require
from numerics.lipschitz_bounds import InvalidCertificate, lipschitz, recheck
from numerics.lipschitz_bounds.kinds import scope_of
from numerics.lipschitz_bounds.upper.rechecking import for_any_biases
from numerics.loading.arrays import read_npy
from numerics.loading.loaded import Loaded
from numerics.loading.model_source import CHAINS, ONNX, ModelSource
from numerics.loading.pairs import Pairs, matched
from numerics.risk.generalisation import Evaluation, RiskOptions


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `certify`, checked."""

    source: ModelSource
    input_shape: tuple[int, ...] | None
    seconds: float
    limit: float | None
    center: Path | None
    radius: float | None
    noise: float
    data: Path | None
    prior: Path | None
    options: RiskOptions
    seed: int


def certified(request: Request) -> Findings:
    """Every file is read and checked before the search starts."""
    source = request.source
    pairs = Pairs.read(request.data) if request.data else None
    loaded = _load(source, request.input_shape, pairs)
    shape = loaded.input_shape
    evaluation = Evaluation(loaded.model, pairs.shaped(shape), request.options) if pairs else None
    prior = source.at(request.prior, loaded) if request.prior else None
    bracket = lipschitz(
        loaded.model,
        shape,
        request.seconds,
        center=_center(request.center, shape),
        radius=request.radius,
        seed=request.seed,
        any_biases=loaded.lacks_inner_biases and not source.zero_biases,
    )
    scope = scope_of(bracket.certificate)
    biases = Biases.of(loaded, said_zero=source.zero_biases, proved_for_any=scope.any_biases)
    limit = (
        None if request.limit is None else Limit(request.limit, bracket.lower, bracket.upper, scope, biases)
    )
    files = (source.file, *loaded.files, source.weights, request.data, request.prior)
    return Findings(
        source=source,
        files=[path for path in files if path],
        notes=loaded.notes + biases.notes(loaded) + (pairs.notes if pairs else []),
        bracket=bracket,
        biases=biases,
        noise=request.noise,
        limit=limit,
        options=request.options,
        data=request.data,
        risk=evaluation.risk(prior, request.seed) if evaluation else None,
        covering=evaluation.covering(bracket.upper, scope) if evaluation else None,
    )


def rechecked(
    path: Path, source: ModelSource, data: Path | None, most: float | None
) -> tuple[list[str], bool]:
    """Lines that say what was confirmed, and whether all of it was, with a constant of at `most` if given.

    The figures are the recomputed ones.
    """
    saved = Saved.read(path / CERTIFICATE if path.is_dir() else path)
    scope = scope_of(saved.proof)
    if source.suffix in CHAINS:
        source = replace(source, activation=saved.chain["activation"], padding=saved.chain["padding"])
    loaded = _load(source, scope.shape)
    said_zero = source.zero_biases or saved.biases is Biases.ZERO
    biases = Biases.of(loaded, said_zero=said_zero, proved_for_any=scope.any_biases)
    lines = loaded.notes + biases.notes(loaded)
    try:
        upper = recheck(loaded.model, saved.proof)
        lower = saved.recheck_lower(loaded.model, upper)
        lines.append(f"Confirmed: {bracket_line(lower, upper, scope, biases)}")
        if data:
            risk = saved.recheck_risk(loaded.model, Pairs.read(data).shaped(scope.shape))
            lines.append(f"Confirmed: {risk_line(risk, biases)}")
        elif saved.risk:
            lines.append("The risk bound was not rechecked: that needs --data.")
    except InvalidCertificate as error:
        return [*lines, f"Not confirmed: {error}"], False
    if most is None:
        return lines, True
    if biases is Biases.ASSUMED_ZERO:
        weaker = for_any_biases(saved.proof)
        limit = Limit(most, lower, recheck(loaded.model, weaker), scope_of(weaker), Biases.ANY)
    else:
        limit = Limit(most, lower, upper, scope, biases)
    return [*lines, str(limit)], limit.passed


def _load(source: ModelSource, input_shape: tuple[int, ...] | None, pairs: Pairs | None = None) -> Loaded:
    if source.suffix == ONNX:
        require("onnx", "onnx")
    return source.load(input_shape, tuple(pairs.inputs.shape[1:]) if pairs else None)


def _center(path: Path | None, shape: tuple[int, ...]) -> Tensor | None:
    return matched(read_npy(path)[None], shape, "--center", "the model takes")[0] if path else None
