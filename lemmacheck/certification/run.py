"""The steps of `lemmacheck certify` and of `lemmacheck recheck`."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from lemmacheck.certification.biases import Biases
from lemmacheck.certification.certificate_report import Findings
from lemmacheck.certification.maps import Map
from lemmacheck.certification.saved import CERTIFICATE, Saved
from lemmacheck.certification.statements import Limit, bracket_line, declared_lines, risk_line
from lemmacheck.extras import require
from numerics.lipschitz_bounds import InvalidCertificate, lipschitz, recheck
from numerics.lipschitz_bounds.core.scope import OpenShape
from numerics.lipschitz_bounds.kinds import scope_of
from numerics.lipschitz_bounds.upper.rechecking import for_any_biases
from numerics.loading.arrays import read_arrays, read_npy
from numerics.loading.loaded import Loaded
from numerics.loading.model_source import CHAINS, FACTORY, ONNX, ModelSource
from numerics.loading.pairs import Pairs, matched
from numerics.risk.generalisation import Evaluation, RiskOptions


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `certify`, checked."""

    source: ModelSource
    input_shape: OpenShape | None
    seconds: float
    limit: float | None
    center: Path | None
    radius: float | None
    noise: float
    data: Path | None
    prior: Path | None
    options: RiskOptions
    seed: int
    stops_at_limit: bool
    box: tuple[float, float] | None
    starts: Path | None
    mapping: Map
    reproducible: bool
    example_inputs: Path | None
    wrt: int


def certified(request: Request) -> Findings:
    """Every file is read and checked before the search starts."""
    source = request.source
    pairs = Pairs.read(request.data) if request.data else None
    examples = _examples(request)
    shape = tuple(examples[request.wrt].shape[1:]) if examples else request.input_shape
    is_complex = examples is not None and examples[request.wrt].is_complex()
    loaded = _load(source, shape, pairs)
    shape = loaded.input_shape
    if pairs:
        pairs = pairs.shaped(_filled(shape, pairs.inputs))
    center = _center(request.center, shape, is_complex=is_complex)
    if center is not None and request.input_shape is None:  # It fixes the axes that a file leaves open.
        shape = tuple(center.shape)
    evaluation = Evaluation(loaded.model, pairs, request.options) if pairs else None
    prior = source.at(request.prior, loaded) if request.prior else None
    bracket = lipschitz(
        request.mapping.of(loaded.model, request.wrt),
        None if examples else shape,
        request.seconds,
        center=center,
        radius=request.radius,
        seed=request.seed,
        reproducible=request.reproducible,
        any_biases=loaded.lacks_inner_biases and not source.zero_biases,
        example_inputs=examples,
        wrt=request.wrt,
        box=request.box,
        at_most=request.limit if request.stops_at_limit else None,
        starts=_starts(request.starts, shape, is_complex=is_complex),
    )
    scope = scope_of(bracket.certificate)
    biases = Biases.of(loaded, said_zero=source.zero_biases, proved_for_any=scope.any_biases)
    limit = None
    if request.limit is not None:
        option = "--at-most" if request.stops_at_limit else "--max-lipschitz"
        limit = Limit(request.limit, bracket.lower, bracket.upper, scope, biases, request.mapping, option)
    files = (source.file, *loaded.files, source.weights, request.data, request.prior, request.example_inputs)
    is_network = request.mapping is Map.NETWORK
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
        covering=evaluation.covering(bracket.upper, scope) if evaluation and is_network else None,
        mapping=request.mapping,
        outside=int((~scope.contains(pairs.inputs)).sum()) if pairs else 0,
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
    loaded = _load(source, scope.open_shape)
    model = saved.mapping.of(loaded.model, scope.signature.wrt)
    said_zero = source.zero_biases or saved.biases is Biases.ZERO
    biases = Biases.of(loaded, said_zero=said_zero, proved_for_any=scope.any_biases)
    lines = loaded.notes + biases.notes(loaded)
    try:
        upper = recheck(model, saved.proof)
        lower = saved.recheck_lower(model, upper)
        lines.append(f"Confirmed: {bracket_line(lower, upper, scope, biases, saved.mapping)}")
        lines += declared_lines(saved.proof)
        if data:
            pairs = Pairs.read(data)
            risk = saved.recheck_risk(loaded.model, pairs.shaped(_filled(scope.open_shape, pairs.inputs)))
            lines.append(f"Confirmed: {risk_line(risk, biases)}")
        elif saved.risk:
            lines.append("The risk bound was not rechecked: that needs --data.")
    except InvalidCertificate as error:
        return [*lines, f"Not confirmed: {error}"], False
    if most is None:
        return lines, True
    if biases is Biases.ASSUMED_ZERO:
        weaker = for_any_biases(saved.proof)
        limit = Limit(most, lower, recheck(model, weaker), scope_of(weaker), Biases.ANY, saved.mapping)
    else:
        limit = Limit(most, lower, upper, scope, biases, saved.mapping)
    return [*lines, str(limit)], limit.passed


def _load(source: ModelSource, input_shape: OpenShape | None, pairs: Pairs | None = None) -> Loaded:
    if source.suffix == ONNX:
        require("onnx", "onnx")
    return source.load(input_shape, tuple(pairs.inputs.shape[1:]) if pairs else None)


def _filled(shape: OpenShape, rows: Tensor) -> tuple[int, ...]:
    """`shape`, with its open lengths taken from the same places, counted from the end, of `rows`."""
    lengths = [1] * len(shape) + list(rows.shape[1:])
    return tuple(
        own or length for own, length in zip(shape, lengths[len(lengths) - len(shape) :], strict=True)
    )


def _center(path: Path | None, shape: OpenShape, *, is_complex: bool) -> Tensor | None:
    if path is None:
        return None
    rows = read_npy(path, is_complex=is_complex)[None]
    return matched(rows, _filled(shape, rows), "--center", "the model takes")[0]


def _starts(path: Path | None, shape: OpenShape, *, is_complex: bool) -> Tensor | None:
    """One input, or a stack of them. Pictures of one channel may lack that axis."""
    if path is None:
        return None
    rows = read_npy(path, is_complex=is_complex)
    if rows.ndim <= sum(length != 1 for length in shape) or rows.shape == _filled(shape, rows[None]):
        rows = rows[None]
    return matched(rows, _filled(shape, rows), "each of --starts", "the model takes")


def _examples(request: Request) -> list[Tensor] | None:
    path = request.example_inputs
    if path is None:
        return None
    if request.source.suffix != FACTORY:
        raise ValueError("--example-inputs goes with file.py:factory")
    try:
        examples = [torch.from_numpy(array) for array in read_arrays(path).values()]
    except TypeError as error:
        raise ValueError(f"{path} must hold arrays of numbers: {error}") from None
    if request.wrt >= len(examples) or examples[request.wrt].ndim < 2:
        raise ValueError(f"{path} has no input number {request.wrt} with a batch axis; the first is number 0")
    return examples
