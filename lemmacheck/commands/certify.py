"""`lemmacheck certify` and `lemmacheck recheck`: bounds for the user's own network, and their check."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from lemmacheck.certification.maps import Map
from lemmacheck.commands.errors import bad_input
from lemmacheck.folders import ReportFolder

ANY_LENGTH = ("?", "none")


def _option(panel: str, text: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **options)


_of_model = partial(_option, "The model")
_of_bound = partial(_option, "The Lipschitz bound")
_of_risk = partial(_option, "The risk")

Model = Annotated[
    str,
    typer.Argument(help="file.py:factory (the file is run), .onnx, .npz, .mat, or a saved ORNN in .pt."),
]
Weights = Annotated[Path | None, _of_model("For a factory: .safetensors, .npz, or a PyTorch state dict.")]
WeightsKey = Annotated[str | None, _of_model("Which part of a checkpoint to load, if it has several.")]
ZeroBiases = Annotated[
    bool,
    _of_model(
        "For a chain: the biases that it lacks are zero. Else the bound holds for all.", "--zero-biases"
    ),
]
Data = Annotated[Path | None, _of_risk("Held-out pairs: an .npz with the arrays inputs and targets.")]
MaxLipschitz = Annotated[
    float | None, _of_bound("Exit with status 1 unless the upper bound is at most this.")
]


def certify(
    model: Model,
    input_shape: Annotated[
        str | None, _of_model("Without the batch axis, such as 1,33,33. A ? stands for any length.")
    ] = None,
    weights: Weights = None,
    weights_key: WeightsKey = None,
    activation: Annotated[
        str | None, _of_model("For a chain: relu, tanh, sigmoid, gelu or silu.", show_default="relu")
    ] = None,
    padding: Annotated[
        str | None,
        _of_model(
            "For a chain of convolutions: valid, zeros, replicate, reflect or circular.", show_default="valid"
        ),
    ] = None,
    seconds: Annotated[float, _of_bound("How long to tighten the bracket.")] = 10,
    max_lipschitz: MaxLipschitz = None,
    center: Annotated[Path | None, _of_bound("An .npy input: bound only within --radius of it.")] = None,
    radius: Annotated[float | None, _of_bound("The ball's radius. For an ORNN the default is 1.")] = None,
    noise: Annotated[float, _of_bound("The level of input noise that the report works through.")] = 0.01,
    data: Data = None,
    loss: Annotated[
        str | None, _of_risk("mse, squared, l2 or error.", show_default="mse; error for class labels")
    ] = None,
    loss_max: Annotated[
        float | None, _of_risk("Clip the loss here.", show_default="what the outputs' range allows, or 1")
    ] = None,
    output_range: Annotated[
        str | None, _of_risk("LOW,HIGH of any target's entries; outputs are clipped to it.")
    ] = None,
    output_radius: Annotated[
        float | None, _of_risk("The largest norm of any target; outputs are shrunk to it.")
    ] = None,
    input_range: Annotated[
        str | None, _of_risk("LOW,HIGH of any input's entries, for the covering bound.")
    ] = None,
    prior: Annotated[
        Path | None, _of_risk("If the model was trained on the pairs: a checkpoint from before it saw them.")
    ] = None,
    confidence: Annotated[float, _of_risk("The probability with which each risk bound holds.")] = 0.95,
    out: Annotated[Path, typer.Option(help="The folder for the report and the certificate.")] = Path(
        "certificate"
    ),
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seeds the searches.")] = 0,
    zero_biases: ZeroBiases = False,
    at_most: Annotated[
        float | None, _of_bound("As --max-lipschitz, and stop once it is proved or refuted.")
    ] = None,
    box: Annotated[
        str | None, _of_bound("LOW,HIGH: bound only for inputs with their entries between these.")
    ] = None,
    starts: Annotated[
        Path | None, _of_bound("An .npy of your inputs, at which the lower bound starts.")
    ] = None,
    mapping: Annotated[
        Map, _of_bound("Bound f, its residual x - f(x), or its reflection 2 f(x) - x.", "--map")
    ] = Map.NETWORK,
    reproducible: Annotated[
        bool, _of_bound("Count --seconds in work, so that load changes no result.", "--reproducible")
    ] = False,
    example_inputs: Annotated[
        Path | None,
        _of_model("For a factory with several inputs: an .npz of them in order, with a batch axis."),
    ] = None,
    wrt: Annotated[int, _of_model("The number of the input that the bound is about.", min=0)] = 0,
) -> None:
    """Bracket a network's Lipschitz constant, bound its risk, and write a report with a certificate."""
    with bad_input():
        _check_positive(loss_max=loss_max, output_radius=output_radius, radius=radius, noise=noise)
        _check_limit(max_lipschitz)
        _check_limit(at_most, "--at-most")
        if at_most is not None and max_lipschitz is not None:
            raise ValueError("give --at-most or --max-lipschitz, not both")
        if example_inputs and (input_shape or data):
            raise ValueError("--example-inputs goes with neither --input-shape nor --data")
        if wrt and not example_inputs:
            raise ValueError("--wrt needs --example-inputs")
        if data is None and any((loss, loss_max, output_range, output_radius, input_range, prior)):
            raise ValueError("the options for the risk need --data")
        if output_range and output_radius:
            raise ValueError("give --output-range or --output-radius, not both")
        shape = _shape(input_shape)
        box_ends = _ends("--box", box, may_be_infinite=True)
        input_ends = _ends("--input-range", input_range)
        output_ends = _ends("--output-range", output_range)

        # These load torch, so they wait until the options are known to be good.
        from lemmacheck.certification.run import Request, certified
        from numerics.loading.model_source import ModelSource
        from numerics.risk.generalisation import RiskOptions
        from numerics.risk.losses import ValueRange

        inputs = ValueRange(**input_ends) if input_ends else None
        outputs = ValueRange(**output_ends) if output_ends else None
        if output_radius:
            outputs = ValueRange(output_radius)
        request = Request(
            source=ModelSource(model, weights, weights_key, activation, padding, zero_biases),
            input_shape=shape,
            seconds=seconds,
            limit=max_lipschitz if at_most is None else at_most,
            stops_at_limit=at_most is not None,
            box=(box_ends["low"], box_ends["high"]) if box_ends else None,
            starts=starts,
            mapping=mapping,
            reproducible=reproducible,
            example_inputs=example_inputs,
            wrt=wrt,
            center=center,
            radius=radius,
            noise=noise,
            data=data,
            prior=prior,
            options=RiskOptions(loss, loss_max, inputs, outputs, confidence),
            seed=seed,
        )
        folder = ReportFolder(out, "certify")
        folder.check(["certificate.npz"])
        findings = certified(request)
    for line in (*findings.notes, *findings.summary()):
        typer.echo(line)
    with bad_input(), folder.replaced() as stage:
        findings.write(stage, out)
    typer.echo(f"Wrote {out / 'README.md'}")
    if findings.limit and not findings.limit.passed:
        raise typer.Exit(1)


def recheck(
    certificate: Annotated[Path, typer.Argument(help="certificate.npz, or the folder that holds it.")],
    model: Model,
    weights: Weights = None,
    weights_key: WeightsKey = None,
    data: Data = None,
    max_lipschitz: MaxLipschitz = None,
    zero_biases: ZeroBiases = False,
) -> None:
    """Check a saved certificate against a model, without searching. Exit status 1 means that it fails."""
    with bad_input():
        _check_limit(max_lipschitz)
        from lemmacheck.certification.run import rechecked
        from numerics.loading.model_source import ModelSource

        source = ModelSource(model, weights, weights_key, zero_biases=zero_biases)
        lines, passed = rechecked(certificate, source, data, max_lipschitz)
    for line in lines:
        typer.echo(line)
    if not passed:
        raise typer.Exit(1)


def _check_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"--{name.replace('_', '-')} must be positive and finite, not {value}")


def _check_limit(limit: float | None, option: str = "--max-lipschitz") -> None:
    if limit is not None and not 0 <= limit < math.inf:
        raise ValueError(f"{option} must be finite and not negative, not {limit}")


def _shape(text: str | None) -> tuple[int | None, ...] | None:
    """1,33,33, and also 1x33x33 or (1, 33, 33). Both ? and None stand for any length."""
    if text is None:
        return None
    sizes = re.split(r"\s*[,x×\s]\s*", text.lower().strip("()[], "))
    if not all(size in ANY_LENGTH or (size.isdecimal() and int(size)) for size in sizes):
        raise ValueError(f"--input-shape must be positive integers or ?, such as 1,33,33, not {text!r}")
    return tuple(None if size in ANY_LENGTH else int(size) for size in sizes)


def _ends(option: str, text: str | None, *, may_be_infinite: bool = False) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        low, high = map(float, text.strip("()[] ").split(","))
    except ValueError:
        low = high = math.nan
    is_finite = math.isfinite(low) and math.isfinite(high)
    if not (low < high and (is_finite or may_be_infinite)):
        raise ValueError(f"{option} must be LOW,HIGH with LOW < HIGH, such as 0,1, not {text!r}")
    return {"low": low, "high": high}
