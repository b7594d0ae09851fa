"""A model that hands its input to one ORNN, and computes its output from that ORNN's alone.

Its constant is at most the ORNN's times the head's, on the ball that holds the ORNN's outputs.
"""

import torch
from torch import Tensor, nn

from nets import ORNN
from numerics.lipschitz_bounds.capture.copying import float64_copy
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.certificate import Certificate, check_format
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate, UnsupportedModel
from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.outward import times
from numerics.lipschitz_bounds.core.scope import Neighbourhood, Scope
from numerics.lipschitz_bounds.core.signature import Signature
from numerics.lipschitz_bounds.graph.nodes import Held
from numerics.lipschitz_bounds.ornn.upper import methods
from numerics.lipschitz_bounds.upper import rechecking

KIND = "ornn with a head"
# The names of the head's arrays in a certificate begin so.
HEAD = "head_"
NOT_A_HEAD = (
    "a model with an ORNN must call it once, on its input as it is, and use that input for nothing else"
)


def cores(model: nn.Module) -> list[ORNN]:
    return [module for module in model.modules() if isinstance(module, ORNN)]


class _Stub(nn.Module):
    """Stands in the ORNN's place: it notes its `arguments`, and returns the `state` that it was handed."""

    def __init__(self, core: ORNN) -> None:
        super().__init__()
        self.n = core.n
        self.state = torch.zeros(0)
        self.arguments: list[Tensor] = []

    def forward(self, X: Tensor) -> Tensor:
        self.arguments.append(X.clone())
        return self.state.clone().view(X.shape[:-1])


class Head(nn.Module):
    """`model` as a function of its ORNN's output h, and of its own input X."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = float64_copy(model)[0]
        (core,) = cores(self.model)
        self.stub = _Stub(core)
        for name, module in list(self.model.named_modules(remove_duplicate=False)):
            if module is core:
                self.model.set_submodule(name, self.stub)

    def forward(self, h: Tensor, X: Tensor) -> object:
        self.stub.state = h
        self.stub.arguments = []
        return self.model(X)


class _Arguments(Head):
    """What the model hands to its ORNN; something other than X if it never calls it."""

    def forward(self, h: Tensor, X: Tensor) -> object:
        super().forward(h, X)
        return self.stub.arguments or -X


def head_of(model: nn.Module, supremum: float) -> tuple[Head, Scope]:
    """The head, and its inputs: the states of a length up to `supremum`."""
    (core,) = cores(model)
    of_matrix = Signature((torch.ones(1, core.n, dtype=torch.float64),), wrt=1)
    if len(capture(Replica(_Arguments(model), (core.n, core.n), signature=of_matrix))) > 1:
        raise UnsupportedModel(NOT_A_HEAD)
    head = Head(model)
    signature = Signature((torch.zeros(1, core.n, core.n, dtype=torch.float64),))
    origin = torch.zeros(core.n, dtype=torch.float64)
    graph = capture(Replica(head, (core.n,), signature=signature), origin)
    if any(isinstance(node, Held) for node in graph):
        raise UnsupportedModel(NOT_A_HEAD)
    ball = Neighbourhood(origin, supremum) if 0 < supremum < torch.inf else None
    return head, Scope((core.n,), EuclideanNorm(), ball, signature=signature)


def recheck(model: nn.Module, scope: Scope, certificate: Certificate) -> float:
    """The product of the two bounds. The head's scope is worked out afresh."""
    choices = certificate.metadata.get("head")
    if not isinstance(choices, dict):
        raise InvalidCertificate("the certificate is malformed: it needs the choices for the `head`")
    if choices.get("declared") != certificate.metadata.get("declared"):
        raise InvalidCertificate("the certificate is malformed: it must list what its head declares")
    own = {name: array for name, array in certificate.arrays.items() if not name.startswith(HEAD)}
    heads = {name.removeprefix(HEAD): array for name, array in certificate.arrays.items() if name not in own}
    of_core = methods.recheck(cores(model)[0], scope, Certificate(certificate.metadata, own))
    head, states = head_of(model, float(certificate.metadata["supremum"]))
    of_head = Certificate(choices, heads)
    check_format(of_head)
    return times(of_core, rechecking.recheck(head, states, of_head))
