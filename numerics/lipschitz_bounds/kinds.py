"""The kinds of certificate. An architecture with a proof of its own is one more record here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn

from nets import ORNN, WaveORNN
from numerics.lipschitz_bounds import graph_bracket
from numerics.lipschitz_bounds.bracket import Bracket
from numerics.lipschitz_bounds.budget import SearchOptions
from numerics.lipschitz_bounds.capture.copying import check_nesting
from numerics.lipschitz_bounds.core.certificate import Certificate, stated_scope
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm, InputNorm, OperatorNorm
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.ornn import headed_bracket, ornn_bracket
from numerics.lipschitz_bounds.ornn.upper import heads, methods
from numerics.lipschitz_bounds.upper import rechecking


@dataclass(frozen=True)
class Kind:
    """How the instances of `models` are bounded.

    Attributes:
        accepts: a further condition on such an instance.
        norm: that of the inputs.
        bracket: searches for both ends.
        recheck: the upper bound that a certificate proves.
        default_radius: for models without a global constant, that of the ball about 0 which is taken.
        input_shape: the one shape that a model takes, if there is one.
        output_limit: a level that no entry of a model's output passes in size, if there is one.
    """

    models: type[nn.Module]
    norm: InputNorm
    bracket: Callable[[Any, Scope, SearchOptions], Bracket]
    recheck: Callable[[Any, Scope, Certificate], float]
    accepts: Callable[[Any], bool] = lambda model: True
    default_radius: float | None = None
    input_shape: Callable[[Any], tuple[int, ...] | None] = lambda model: None
    output_limit: Callable[[Any], float | None] = lambda model: None


def _has_a_head(model: nn.Module) -> bool:
    """A `WaveORNN` never calls its core."""
    check_nesting(model)
    is_wave = any(isinstance(module, WaveORNN) for module in model.modules())
    return len(heads.cores(model)) == 1 and not isinstance(model, ORNN) and not is_wave


# By a certificate's `kind`. A model gets the first that takes it.
KINDS = {
    methods.KIND: Kind(
        models=ORNN,
        norm=OperatorNorm(),
        bracket=ornn_bracket.bracket,
        recheck=methods.recheck,
        default_radius=1.0,
        input_shape=lambda net: (net.n, net.n),
        output_limit=lambda net: net.truncation,
    ),
    rechecking.OPERATOR_KIND: Kind(
        models=WaveORNN,
        norm=OperatorNorm(),
        bracket=graph_bracket.bracket,
        recheck=rechecking.recheck,
        default_radius=1.0,
        input_shape=lambda net: (net.n, net.n),
    ),
    heads.KIND: Kind(
        models=nn.Module,
        accepts=_has_a_head,
        norm=OperatorNorm(),
        bracket=headed_bracket.bracket,
        recheck=heads.recheck,
        default_radius=1.0,
        input_shape=lambda model: (heads.cores(model)[0].n,) * 2,
    ),
    rechecking.KIND: Kind(
        models=nn.Module,
        norm=EuclideanNorm(),
        bracket=graph_bracket.bracket,
        recheck=rechecking.recheck,
    ),
}


def kind_for(model: nn.Module) -> Kind:
    """The kind of certificate that `model` gets."""
    for kind in KINDS.values():
        if isinstance(model, kind.models) and kind.accepts(model):
            return kind
    raise ValueError(f"model must be a torch.nn.Module, not {type(model).__name__}")


def kind_of(certificate: Certificate) -> Kind:
    name = certificate.metadata.get("kind")
    if name not in list(KINDS):
        raise InvalidCertificate(
            f"the certificate is malformed: its `kind` must be one of {', '.join(KINDS)}"
        )
    return KINDS[name]


def scope_of(certificate: Certificate) -> Scope:
    """What the certificate speaks of."""
    return stated_scope(certificate, kind_of(certificate).norm)
