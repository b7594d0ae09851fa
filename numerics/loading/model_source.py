"""Turning what the user names on the command line into a model."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from nets.ornn import ORNN
from nets.saving import restored
from nets.wave_ornn import WaveORNN
from numerics.lipschitz_bounds.capture.copying import float64_copy
from numerics.lipschitz_bounds.core.scope import OpenShape
from numerics.lipschitz_bounds.kinds import kind_for
from numerics.loading import checkpoints, factories, layer_chains
from numerics.loading.loaded import Loaded, required_shape

FACTORY = ".py"
ONNX = ".onnx"
CHAINS = (".npz", ".mat")
SAVED = (".pt", ".pth")


@dataclass(frozen=True)
class ModelSource:
    """MODEL and the options that say how to read it. docs/certify.md describes them."""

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
    def suffix(self) -> str:
        return self.file.suffix.lower()

    @property
    def _parts(self) -> tuple[str, str]:
        """The file, and the factory in it."""
        file, _, factory = self.name.rpartition(":")
        return (file, factory) if file.lower().endswith(FACTORY) else (self.name, "")

    def load(self, input_shape: OpenShape | None, sample: tuple[int, ...] | None = None) -> Loaded:
        """Without an `input_shape`, the model's own is used, or else `sample`: that of the data."""
        self._check_options()
        if self.suffix == FACTORY:
            return self._from_factory(input_shape, sample)
        if self.suffix == ONNX:
            from numerics.loading.onnx import onnx_graph  # The library is optional.

            return onnx_graph.load(self.file, input_shape, sample)
        if self.suffix in CHAINS:
            return layer_chains.load(self.file, self.activation, self.padding, input_shape, sample)
        return self._shaped(self._saved_network(), [], input_shape, sample)

    def at(self, checkpoint: Path, loaded: Loaded) -> nn.Module:
        """The `loaded` model with the weights of another file."""
        if self.suffix != FACTORY:
            if checkpoint.suffix.lower() != self.suffix:
                raise ValueError(f"{checkpoint} must be a file of the same kind as {self.name}")
            return replace(self, name=str(checkpoint)).load(loaded.input_shape).model
        # A second call of the factory may return the same modules, and their weights would be overwritten.
        model, _ = float64_copy(loaded.model)
        checkpoints.restore(model, checkpoint, self.weights_key)
        return model

    def _check_options(self) -> None:
        if self.suffix not in (FACTORY, ONNX, *CHAINS, *SAVED):
            raise self._unknown_kind()
        if self.weights and self.suffix != FACTORY:
            raise ValueError(f"--weights goes with file.py:factory; {self.name} holds its own weights")
        if self.weights_key and not self.weights:
            raise ValueError("--weights-key needs --weights")
        if (self.activation or self.padding or self.zero_biases) and self.suffix not in CHAINS:
            raise ValueError(
                "--activation, --padding and --zero-biases apply only to a chain in an .npz or .mat file"
            )

    def _unknown_kind(self) -> ValueError:
        return ValueError(
            "MODEL must be file.py:factory, an .onnx, .npz or .mat file, or a .pt file of ORNN.save, "
            f"not {self.name}. A checkpoint does not say what its model computes: "
            "give it with file.py:factory as --weights"
        )

    def _saved_network(self) -> nn.Module:
        if not self.file.is_file():
            raise ValueError(f"{self.name} does not exist. {self._unknown_kind()}")
        net = restored(self.file, [ORNN, WaveORNN])
        if net is None:
            raise self._unknown_kind()
        return net

    def _from_factory(self, input_shape: OpenShape | None, sample: tuple[int, ...] | None) -> Loaded:
        model = factories.build(self.file, self._parts[1])
        if self.weights:
            notes = checkpoints.restore(model, self.weights, self.weights_key)
        else:
            notes = ["No --weights were given: the weights are those that the factory sets, with seed 0."]
        return self._shaped(model, notes, input_shape, sample)

    def _shaped(
        self,
        model: nn.Module,
        notes: list[str],
        input_shape: OpenShape | None,
        sample: tuple[int, ...] | None,
    ) -> Loaded:
        shape = input_shape or kind_for(model).input_shape(model) or sample or _first_width(model)
        model.eval()  # An overridden `train` may return nothing.
        return Loaded(model, required_shape(shape, self.name), notes)


def _first_width(model: nn.Module) -> tuple[int] | None:
    """The input shape to try for a model whose first layer is dense."""
    first = next(module for module in model.modules() if not list(module.children()))
    return (first.in_features,) if isinstance(first, nn.Linear) else None
