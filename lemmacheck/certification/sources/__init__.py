"""Turning what the user names on the command line into a model."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from lemmacheck.certification.sources import chains, checkpoints, factories
from lemmacheck.certification.sources.loaded import Loaded, required_shape
from lemmacheck.extras import require
from nets import ORNN
from numerics.lipschitz_bounds.capture import Replica


@dataclass(frozen=True)
class Source:
    """MODEL and the options that say how to read it."""

    name: str
    weights: Path | None = None
    weights_key: str | None = None
    activation: str | None = None
    padding: str | None = None
    zero_biases: bool = False

    @property
    def file(self) -> Path:
        return Path(self._parts[0]).expanduser()

    @property
    def _parts(self) -> tuple[str, str]:
        """The file, and the factory in it."""
        file, _, factory = self.name.rpartition(":")
        return (file, factory) if file.lower().endswith(".py") else (self.name, "")

    def at(self, checkpoint: Path, loaded: Loaded) -> nn.Module:
        """The `loaded` model with the weights of another file."""
        if self.file.suffix.lower() != ".py":
            if checkpoint.suffix.lower() != self.file.suffix.lower():
                raise ValueError(f"{checkpoint} must be a file of the same kind as {self.name}")
            return replace(self, name=str(checkpoint)).load(loaded.input_shape).model
        # A second call of the factory may return the same modules, and their weights would be overwritten.
        model = Replica(loaded.model, loaded.input_shape).model
        checkpoints.restore(model, checkpoint, self.weights_key)
        return model

    def load(self, input_shape: tuple[int, ...] | None, sample: tuple[int, ...] | None = None) -> Loaded:
        """Without an `input_shape`, the model's own is used, or else `sample`: that of the data."""
        self._check_options()
        suffix = self.file.suffix.lower()
        if suffix == ".py":
            model, notes = self._from_factory()
            input_shape = input_shape or ((model.n, model.n) if isinstance(model, ORNN) else sample)
        elif suffix == ".onnx":
            require("onnx", "onnx")
            from lemmacheck.certification.sources import onnx_graph

            return onnx_graph.load(self.file, input_shape, sample)
        else:
            return chains.load(self.file, self.activation, self.padding, input_shape, sample)
        model.eval()  # An overridden `train` may return nothing.
        return Loaded(model, required_shape(input_shape or _first_width(model) or sample, self.name), notes)

    def _check_options(self) -> None:
        suffix = self.file.suffix.lower()
        if suffix not in (".py", ".onnx", ".npz", ".mat"):
            raise ValueError(
                f"MODEL must be file.py:factory, or an .onnx, .npz or .mat file, not {self.name}. "
                "A checkpoint does not say what its model computes: give it with file.py:factory as --weights"
            )
        if self.weights and suffix != ".py":
            raise ValueError(f"--weights goes with file.py:factory; {self.name} holds its own weights")
        if self.weights_key and not self.weights:
            raise ValueError("--weights-key needs --weights")
        if (self.activation or self.padding or self.zero_biases) and suffix not in (".npz", ".mat"):
            raise ValueError(
                "--activation, --padding and --zero-biases apply only to a chain in an .npz or .mat file"
            )

    def _from_factory(self) -> tuple[nn.Module, list[str]]:
        model = factories.build(self.file, self._parts[1])
        if self.weights is None:
            return model, [
                "No --weights were given: the weights are those that the factory sets, with seed 0."
            ]
        return model, checkpoints.restore(model, self.weights, self.weights_key)


def _first_width(model: nn.Module) -> tuple[int] | None:
    """The input shape to try for a model whose first layer is dense."""
    first = next(module for module in model.modules() if not any(True for _ in module.children()))
    return (first.in_features,) if isinstance(first, nn.Linear) else None
