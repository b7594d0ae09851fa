"""The steps of `lemmacheck certify` and of `lemmacheck recheck`."""

from dataclasses import dataclass, replace
from pathlib import Path

from lemmacheck.certification.archives import listed, read_npy
from lemmacheck.certification.biases import Biases
from lemmacheck.certification.domain import Domain
from lemmacheck.certification.generalisation import Evaluation, RiskOptions
from lemmacheck.certification.pairs import Pairs, matched
from lemmacheck.certification.report import CERTIFICATE, Findings, Gate, bracket_line, risk_line
from lemmacheck.certification.saved import Saved
from lemmacheck.certification.sources import Source
from lemmacheck.certification.sources.loaded import Loaded
from numerics.lipschitz_bounds import InvalidCertificate, lipschitz, recheck
from numerics.lipschitz_bounds.certificates import for_any_biases


@dataclass(frozen=True, kw_only=True)
class Request:
    source: Source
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
    loaded = source.load(request.input_shape, tuple(pairs.inputs.shape[1:]) if pairs else None)
    model, shape = loaded.model, loaded.input_shape
    evaluation = Evaluation(model, pairs.shaped(shape), request.options) if pairs else None
    prior = source.at(request.prior, loaded) if request.prior else None
    center = (
        matched(read_npy(request.center)[None], shape, "--center", "the model takes")[0]
        if request.center
        else None
    )
    any_biases = loaded.lacks_inner_biases and not source.zero_biases
    biases = Biases.of(loaded, said_zero=source.zero_biases, proved_for_any=any_biases)
    bracket = lipschitz(
        model,
        shape,
        request.seconds,
        center=center,
        radius=request.radius,
        seed=request.seed,
        any_biases=any_biases,
    )
    domain = Domain.of(bracket.certificate)
    return Findings(
        source=source,
        files=[
            path for path in (source.file, *loaded.files, source.weights, request.data, request.prior) if path
        ],
        notes=loaded.notes + _bias_notes(loaded, biases) + (pairs.notes if pairs else []),
        bracket=bracket,
        biases=biases,
        noise=request.noise,
        gate=None
        if request.limit is None
        else Gate(request.limit, bracket.lower, bracket.upper, domain, biases),
        options=request.options,
        data=request.data,
        risk=evaluation.risk(prior, request.seed) if evaluation else None,
        covering=evaluation.covering(bracket.upper, domain) if evaluation else None,
    )


def rechecked(path: Path, source: Source, data: Path | None, limit: float | None) -> tuple[list[str], bool]:
    """Lines that say what was confirmed, and whether all of it was. The figures are the recomputed ones."""
    saved = Saved.read(path / CERTIFICATE if path.is_dir() else path)
    domain = Domain.of(saved.proof)
    if source.file.suffix.lower() in (".npz", ".mat"):
        source = replace(source, activation=saved.chain["activation"], padding=saved.chain["padding"])
    loaded = source.load(domain.shape)
    said_zero = source.zero_biases or saved.biases is Biases.ZERO
    biases = Biases.of(loaded, said_zero=said_zero, proved_for_any=saved.proof.any_biases)
    lines = loaded.notes + _bias_notes(loaded, biases)
    try:
        upper = saved.recheck_upper(loaded.model)
        lower = saved.recheck_lower(loaded.model, upper)
        lines.append(f"Confirmed: {bracket_line(lower, upper, domain, biases)}")
        if data:
            risk = saved.recheck_risk(loaded.model, Pairs.read(data).shaped(domain.shape))
            lines.append(f"Confirmed: {risk_line(risk, biases)}")
        elif saved.risk:
            lines.append("The risk bound was not rechecked: that needs --data.")
    except InvalidCertificate as error:
        return [*lines, f"Not confirmed: {error}"], False
    if limit is None:
        return lines, True
    if biases is Biases.ASSUMED_ZERO:
        upper = recheck(loaded.model, for_any_biases(saved.proof))
        biases = Biases.ANY
    gate = Gate(limit, lower, upper, domain, biases)
    return [*lines, f"--max-lipschitz {gate}"], gate.passed


def _bias_notes(loaded: Loaded, biases: Biases) -> list[str]:
    if biases is Biases.GIVEN:
        return []
    meaning = {
        Biases.ANY: "The upper bound holds whatever they are. If they are zero, say so with --zero-biases.",
        Biases.ZERO: "They are zero, as --zero-biases said.",
        Biases.ASSUMED_ZERO: "The certificate takes them as zero, and others may raise the constant.",
    }
    return [f"There are no biases for {listed(loaded.missing_biases)}. {meaning[biases]}"]
