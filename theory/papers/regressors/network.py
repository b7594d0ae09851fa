"""The network (4) for every depth, at two pairs (x, y).

All layers have one width n. A network of other widths is the same one with its matrices padded by zeros,
which changes no norm. The activation is any function with slopes of at most 1 in size.
"""

import sympy
from sympy import Abs, MatrixExpr, Product

from theory.language.formulas import Formula
from theory.layers import Activation, Matrices
from theory.network import Network
from theory.norms import frobenius, norm
from theory.notions import for_every, steep_point
from theory.papers.regressors.quantities import dout, dx, dy

n, d = sympy.symbols("n d", integer=True, positive=True)
i = sympy.Symbol("i", integer=True)
LAYERS = (i, 1, d)
phi = Activation("phi")


class Regressor:
    """With `random`, the weights and the pairs depend on the training set."""

    def __init__(self, *, random: bool) -> None:
        self._random = random
        self.W = Matrices("W", n, n, random=random)
        self.b = Matrices("b", n, 1, random=random)
        self.J = Matrices("J", n, n, random=random)
        self.x = [self.vector(f"x_{pair}") for pair in (1, 2)]
        self.y = [self.vector(f"y_{pair}") for pair in (1, 2)]
        self.states = [self._before_activations(name, y) for name, y in zip(("z", "z'"), self.y, strict=True)]
        self.outputs = [states[d] for states in self.states]
        self.residuals = [x - output for x, output in zip(self.x, self.outputs, strict=True)]
        self.losses = [norm(residual) for residual in self.residuals]
        self.jacobian = Network("G", lambda so_far: self.J[i] * so_far, LAYERS, start=sympy.Identity(n))
        self.jacobian_product = Product(norm(self.J[i]), LAYERS)
        self.spectral_product = Product(norm(self.W[i]), LAYERS)
        self.frobenius_product = Product(frobenius(self.W[i]), LAYERS)

    def vector(self, name: str) -> MatrixExpr:
        return Matrices(name, n, 1, random=True)[()] if self._random else sympy.MatrixSymbol(name, n, 1)

    def _before_activations(self, name: str, y: MatrixExpr) -> Network:
        start = self.W[1].T * y + self.b[1]
        return Network(name, lambda z: self.W[i].T * phi(z) + self.b[i], (i, 2, d), start=start)

    @property
    def definition(self) -> dict[str, Formula]:
        return {**self.states[0].definition, **self.states[1].definition}

    @property
    def distances(self) -> dict[sympy.Expr, sympy.Expr]:
        pairs = {dx: self.x, dy: self.y, dout: self.outputs}
        return {name: norm(first - second) for name, (first, second) in pairs.items()}

    @property
    def loss_change(self) -> sympy.Expr:
        return Abs(self.losses[0] - self.losses[1], evaluate=False)

    @property
    def rate(self) -> sympy.Expr:
        """How fast the output moves on the way from y₂ to y₁, where the layers have the Jacobians J[i]."""
        return norm(self.jacobian[d] * (self.y[0] - self.y[1]))

    def jacobians_within(self, bound: sympy.Expr) -> dict[str, Formula]:
        """The setting of Lemma 1, which needs the bound at one point between the two inputs."""
        return {
            **self.definition,
            **self.jacobian.definition,
            "the Jacobians are those at a steep point of the segment": steep_point(
                self.distances[dout], self.rate
            ),
            "their product is bounded on the convex hull of Y": self.jacobian_product <= bound,
        }

    def steps_by_jacobians(self, bound: sympy.Expr) -> list[Formula]:
        chain = norm(self.jacobian[d])
        return [chain <= self.jacobian_product, self.rate <= chain * dy, dout <= bound * dy]

    @property
    def weights_in_order(self) -> Formula:
        return for_every(norm(self.W[i]) <= frobenius(self.W[i]), LAYERS)

    @property
    def steps_to_loss_change(self) -> list[Formula]:
        """Steps (a) and (b) of (10)."""
        first, second = self.losses
        apart = norm(self.residuals[0] - self.residuals[1])
        return [
            apart <= dx + dout,
            first <= second + apart,
            second <= first + apart,
            self.loss_change <= dx + dout,
        ]


FIXED = Regressor(random=False)
TRAINED = Regressor(random=True)
