"""Section 7: boundary control for the wave equation

The witnesses use c = 1 and T = 1, where d'Alembert's formula gives every wave exactly.
"""

from sympy import Eq, Expr, Rational, Symbol, exp, integrate, sqrt

from theory.claim import Claim, Example, Fault, Finding, Values

interior = Symbol(r"I_{\mathrm{waves}}", real=True)
boundary = Symbol(r"I_{\mathrm{data}}", real=True)
error = Symbol(r"e_{\mathrm{rel}}", nonnegative=True)
escaped = Symbol(r"E_{\mathrm{outside}}", nonnegative=True)
norm = Symbol(r"\|X_c\|", nonnegative=True)
variation = Symbol(r"\mathrm{TV}(\log Z)", nonnegative=True)
TOLERANCE = Rational(1, 1000)
"""What the grids of the numerical checks may cost."""

_t, _x, _r = (Symbol(name, real=True) for name in "txr")
_SOURCE = _t


def _trace(source: Expr, start: int = 0) -> Expr:
    """u(0, t) for a source that begins at `start`. The wave is F(t - x), so u_x(0, t) = h makes F' = -h."""
    return -integrate(source.subs(_t, _r), (_r, start, _t))


def _state(source: Expr) -> Expr:
    """u(x, T) for 0 ≤ x ≤ T. It vanishes further out."""
    return _trace(source).subs(_t, 1 - _x)


def _filtered(signal: Expr) -> Expr:
    """J of (293), on [0, T]. It vanishes later."""
    return integrate(signal.subs(_t, _r), (_r, _t, 2 - _t)) / 2


def _reversed(signal: Expr) -> Expr:
    return signal.subs(_t, 2 - _t)


def _energy() -> Values:
    # SX = XS is the Neumann-to-Dirichlet map. Both terms of K f vanish after T.
    connected = _filtered(_trace(_SOURCE)) - _reversed(_trace(_reversed(_filtered(_SOURCE)), start=1))
    return {
        interior: integrate(_state(_SOURCE) ** 2, (_x, 0, 1)),
        boundary: integrate(connected * _SOURCE, (_t, 0, 1)),
    }


def _mass() -> Values:
    return {
        interior: integrate(_state(_SOURCE), (_x, 0, 1)),
        boundary: integrate(_SOURCE * (1 - _t), (_t, 0, 1)),
    }


def _early_window() -> Values:
    s = Rational(1, 4)
    behind_the_front = _trace(_SOURCE).subs(_t, s)
    return {
        escaped: integrate(behind_the_front**2, (_x, s, 1 - s))
        + integrate(_state(_SOURCE) ** 2, (_x, 1 - s, 1))
    }


def _gain() -> Values:
    return {
        norm: sqrt(integrate(_trace(_SOURCE).diff(_t) ** 2, (_t, 0, 2)) / integrate(_SOURCE**2, (_t, 0, 2)))
    }


def _sign_slip(number: int) -> Finding:
    return Finding(
        Fault.TYPO,
        f"With the boundary condition of (281), the two sides of ({number}) have opposite signs.",
        reading="The source is u_x(0, t) = h(t), as printed in (281).",
        repair=f"ornn.eq-{number}.repaired",
        conclusion="It survives. Take the outward derivative, −u_x(0, t) = h(t), in (281).",
    )


_UNIFORM = "c = 1, T = 1 and the source h(t) = t"
_GRID = "The tolerance allows for the grids."

eq_289 = Claim(
    "ornn.eq-289",
    Eq(interior, boundary),
    title="Products of waves from boundary data",
    text="⟨u^f(T), u^h(T)⟩ = ∫ (Kf)(t)h(t) dt over [0, 2T], for waves that solve (281) and K of (291).",
    source="(281), (289), (291)",
    quantities={interior: "the product (288) of the waves at time T", boundary: "∫ (Kf) h dt"},
    witness=Example(f"{_UNIFORM}, paired with itself.", _energy),
    expect="refuted",
    finding=_sign_slip(289),
)
eq_289_repaired = Claim(
    "ornn.eq-289.repaired",
    error <= TOLERANCE,
    title="Products of waves, with the outward derivative",
    text="With −u_x(0, t) = h(t), (289) holds for K as printed. One side comes from a finite-difference "
    f"solver, the other from data computed by scattering in thin layers. {_GRID}",
    source="(289), (291)-(293)",
    quantities={error: "the difference of the two sides, divided by the product of the waves' norms"},
    expect="tested",
)
eq_290 = Claim(
    "ornn.eq-290",
    Eq(interior, boundary),
    title="The mean of a wave from its source",
    text="⟨u^f(T), 1⟩ = ∫ f(t)Φ_T(t) dt, where Φ_T(t) = T − t on [0, T] and 0 later.",
    source="(281), (290), (294)",
    quantities={interior: "the product (288) of the wave with 1", boundary: "∫ f Φ_T dt"},
    witness=Example(f"{_UNIFORM}.", _mass),
    expect="refuted",
    finding=_sign_slip(290),
)
eq_290_repaired = Claim(
    "ornn.eq-290.repaired",
    error <= TOLERANCE,
    title="The mean of a wave, with the outward derivative",
    text=f"With −u_x(0, t) = h(t), (290) holds. {_GRID}",
    source="(290), (294)",
    quantities={error: "the difference of the two sides, divided by ∫ |f| Φ_T dt"},
    expect="tested",
)
eq_291 = Claim(
    "ornn.eq-291",
    error <= Rational(1, 10**12),
    title="The connecting operator is symmetric",
    text="(291) defines K = JSX − RXSRJ, and (289) needs it to be symmetric. It is, for either sign of the "
    "source: it equals J(X + X*)J*. The tolerance allows for rounding.",
    source="(291)-(293)",
    quantities={error: "the operator norm of the difference, divided by that of K"},
    expect="tested",
)
section_7_2_window = Claim(
    "ornn.section-7.2.window",
    Eq(escaped, 0),
    title="The window P_s confines waves to M(s)",
    text="A source cut off by P_s, to the times [0, s], gives a wave that at time T lies inside M(s). "
    "The control problem (295) needs such waves.",
    source="section 7.2, after (297)",
    quantities={escaped: "the squared norm of the wave at time T outside M(s)"},
    witness=Example(f"{_UNIFORM}, cut off at s = 1/4.", _early_window),
    expect="refuted",
    finding=Finding(
        Fault.QUESTION,
        "Is the window P_s reversed in time further on? As defined, it keeps the first s units of time. "
        "Waves sent then have travelled as far as T, well past M(s).",
        reading="P_s acts on the source of (295) with no time reversal. The text examined ends just after "
        "P_s is defined, so this use of it is inferred.",
        repair="ornn.section-7.2.window.repaired",
        conclusion="It survives. Keep the last s units before T: the interval [T − s, T].",
    ),
)
section_7_2_window_repaired = Claim(
    "ornn.section-7.2.window.repaired",
    error <= TOLERANCE,
    title="Sources on [T − s, T] fill M(s)",
    text="The best control among sources on [T − s, T] fills M(s), so that ∫ f Φ_T dt is the volume "
    f"V(s) = ∫ c⁻² dx of M(s). {_GRID}",
    source="(295), section 7.2",
    quantities={error: "the largest relative error of the volume, over all s on the grid"},
    expect="tested",
)
eq_283_norm = Claim(
    "ornn.eq-283.norm",
    norm <= Rational(1, 2),
    title="Wave data lie in the ball of radius 1/2",
    text="The generalisation theorems assume data of norm at most 1/2, and are meant for X_c of (283).",
    source="(283); assumption (ii) of section 4.1.1",
    quantities={norm: "the operator norm of X_c on L²[0, 2T]"},
    witness=Example(f"{_UNIFORM}; |X h|/|h| is a lower bound on the norm.", _gain),
    expect="refuted",
    finding=Finding(
        Fault.QUESTION,
        "Are the wave data scaled before they enter the network? Section 4 needs a norm of at most 1/2. With "
        "c(0) = 1, X_c is ±I plus a Volterra operator, so its norm is at least 1 for every medium.",
        reading="X_c is fed to the network unscaled, in an orthonormal basis. The text examined ends inside "
        "section 7.2, and may rescale later.",
        repair="ornn.eq-283.norm.repaired",
        conclusion="It survives once the data are scaled. The B matrices and c₀ grow by that factor.",
    ),
)
eq_283_norm_repaired = Claim(
    "ornn.eq-283.norm.repaired",
    norm / (2 * exp(variation)) <= Rational(1, 2),
    title="Scaled wave data lie in the ball of radius 1/2",
    text="If c(0) = 1, X_c divided by 2 exp(total variation of log Z) meets the assumption.",
    source="(283); assumption (ii) of section 4.1.1",
    quantities={norm: "the operator norm of X_c", variation: "the total variation of log Z over [0, T]"},
    expect="tested",
)
