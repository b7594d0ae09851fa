"""Every command, sign and word that the reader knows. What is not here is refused."""

from enum import StrEnum, auto


class Terminal(StrEnum):
    """The kinds of token. The grammar has them in capitals."""

    NUMBER = auto()
    LETTER = auto()
    LABEL = auto()
    """A script that is no term: the max of a subscript, or the star of an optimum."""
    FUNCTION = auto()
    BINDER = auto()
    SET = auto()
    INFINITY = auto()
    DOTS = auto()
    FRACTION = auto()
    ROOT = auto()
    NTH_ROOT = auto()
    OVER = auto()
    SCRIPT = auto()
    SUFFIX = auto()
    SIGN = auto()
    JOINT = auto()
    RELATION = auto()
    PROPERTY = auto()
    NOT = auto()
    SEPARATOR = auto()
    ARROW = auto()
    KEYWORD = auto()
    OPEN = auto()
    CLOSE = auto()
    BEGIN = auto()
    END = auto()
    CASES = auto()
    COLUMN = auto()
    ROW = auto()
    OTHERWISE = auto()
    BAR = auto()
    """It becomes OPEN or CLOSE before the grammar sees it."""
    GAP = auto()
    """A wide space, an alignment mark or a new line. It becomes a SEPARATOR, or nothing."""


Meaning = tuple[Terminal, str]


def _spellings(terminal: Terminal, meanings: dict[str, str], between: str = " ") -> dict[str, Meaning]:
    return {
        spelling: (terminal, meaning)
        for meaning, spellings in meanings.items()
        for spelling in spellings.split(between)
    }


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


GREEK = _set_of(
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi "
    "pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega ell "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
INDEX_LETTERS = _set_of("i j k l")
FUNCTIONS = _spellings(
    Terminal.FUNCTION,
    {
        **{name: name for name in _set_of("exp sin cos tan sinh cosh tanh erf erfc min max det sqrt abs")},
        "log": "log ln",
        "asin": "arcsin asin",
        "acos": "arccos acos",
        "atan": "arctan atan",
        "sign": "sign sgn",
        "floor": "floor",
        "ceiling": "ceil",
        "relu": "ReLU relu",
        "trace": "tr Tr trace",
        "variance": "Var var",
        "covariance": "Cov cov",
        "probability": "Pr Prob",
    },
)
"""By the name that follows a backslash, stands in \\operatorname, or is typed bare."""
BLACKBOARD = {
    **_spellings(Terminal.SET, {name: name for name in "RZN"}),
    **_spellings(Terminal.FUNCTION, {"expectation": "E", "probability": "P", "indicator": "1"}),
    "I": (Terminal.LETTER, "Id"),
}
SIGNS = {
    **_spellings(
        Terminal.RELATION,
        {
            "<=": r"\le \leq \leqslant \leqq <=",
            ">=": r"\ge \geq \geqslant \geqq >=",
            "<": r"< \lt",
            ">": r"> \gt",
            "==": "= ==",
            ":=": r":= \coloneqq \triangleq",
            "!=": r"\ne \neq",
            "in": r"\in",
            "notin": r"\notin",
            "lesssim": r"\lesssim",
            "gtrsim": r"\gtrsim",
            "asymp": r"\asymp",
            "preceq": r"\preceq \preccurlyeq",
            "succeq": r"\succeq \succcurlyeq",
            "prec": r"\prec",
            "succ": r"\succ",
        },
    ),
    **_spellings(Terminal.SIGN, {"+": "+", "-": "-"}),
    **_spellings(Terminal.JOINT, {"·": r"\cdot \cdotp", "×": r"* \times \ast", "/": r"/ \div \slash"}),
    **_spellings(Terminal.SUFFIX, {"!": "!", "'": "'"}),
    **_spellings(Terminal.BINDER, {"sum": r"\sum", "product": r"\prod", "integral": r"\int"}),
    **_spellings(Terminal.SET, {name: f"\\{name}" for name in "RZN"}),
    **_spellings(Terminal.INFINITY, {"oo": r"\infty"}),
    **_spellings(Terminal.DOTS, {"...": r"\dots \ldots \cdots \dotsc ..."}),
    **_spellings(Terminal.OVER, {"fraction": r"\over", "binomial": r"\choose"}),
    **_spellings(Terminal.NOT, {"not": r"\neg \lnot"}),
    **_spellings(Terminal.SEPARATOR, {",": ",", ";": ";", "and": r"\wedge \land", "or": r"\vee \lor"}),
    **_spellings(
        Terminal.ARROW,
        {
            "implies": r"\implies \Rightarrow \Longrightarrow",
            "iff": r"\iff \Leftrightarrow \Longleftrightarrow",
        },
    ),
    **_spellings(Terminal.KEYWORD, {"all": r"\forall", "exists": r"\exists", ":": r": \colon"}),
    **_spellings(
        Terminal.OPEN,
        {
            "(": "(",
            "[": r"[ \lbrack",
            "{": r"\{ \lbrace",
            "|": r"\lvert",
            "‖": r"\lVert",
            "⟨": r"\langle",
            "⌊": r"\lfloor",
            "⌈": r"\lceil",
        },
    ),
    **_spellings(
        Terminal.CLOSE,
        {
            "(": ")",
            "[": r"] \rbrack",
            "{": r"\} \rbrace",
            "|": r"\rvert",
            "‖": r"\rVert",
            "⟨": r"\rangle",
            "⌊": r"\rfloor",
            "⌈": r"\rceil",
        },
    ),
    **_spellings(Terminal.BAR, {"|": r"| \vert", "‖": r"\| \Vert"}),
    **_spellings(Terminal.GAP, {"quad": r"\quad \qquad", "&": "&", "line": r"\\ \cr"}),
}
PHRASES = {
    **_spellings(
        Terminal.KEYWORD,
        {
            "all": "for all|for every|for any|for each",
            "if": "if|for|when|whenever|with|given|provided|provided that|let|assume|suppose",
            "where": "where",
            "exists": "there is|there exists|there exist|there is a constant|there exists a constant",
            ":": "then|we have|it holds that|one has",
            "such": "such that|s.t.",
        },
        "|",
    ),
    **_spellings(Terminal.SEPARATOR, {"and": "and", "or": "or"}),
    **_spellings(Terminal.ARROW, {"implies": "implies", "iff": "iff|if and only if"}, "|"),
    **_spellings(Terminal.OTHERWISE, {"otherwise": "otherwise else"}),
    **_spellings(Terminal.GAP, {"": "is|are|be|a|an|a.s.|almost surely"}, "|"),
    **_spellings(
        Terminal.PROPERTY,
        {
            **{name: name for name in _set_of("real even odd positive negative independent")},
            **{name: name for name in _set_of("symmetric invertible singular orthogonal")},
            "nonnegative": "nonnegative|non-negative",
            "integer": "integer|integers",
            "constant": "constant|constants|deterministic",
            "random": "random|random variable|random variables",
            "positive_definite": "positive definite",
            "semidefinite": "positive semidefinite|positive semi-definite",
        },
        "|",
    ),
}
DECORATIONS = {
    spelling: meaning
    for spelling, (_, meaning) in _spellings(
        Terminal.LETTER,
        {
            **{name: f"\\{name}" for name in _set_of("dot ddot check breve vec")},
            "hat": r"\hat \widehat",
            "tilde": r"\tilde \widetilde",
            "bar": r"\bar \overline",
            "bm": r"\mathbf \boldsymbol \bm \pmb",
            "cal": r"\mathcal",
            "scr": r"\mathscr",
            "frak": r"\mathfrak",
        },
    ).items()
}
"""The endings with which sympy names a decorated letter: it prints xhat as \\hat{x}."""
MARKS = {
    spelling: meaning
    for spelling, (_, meaning) in _spellings(
        Terminal.LABEL,
        {
            "*": r"* \ast \star",
            "T": r"\top \intercal \mathsf{T} \mathrm{T} \text{T} \mathsf{\top}",
            "'": r"\prime",
            "''": r"\prime\prime",
            "+": "+",
            "++": "++",
            "-": "-",
            ">0": ">0",
            ">=0": r"\ge0 \geq0 \geqslant0",
            ">=1": r"\ge1 \geq1 \geqslant1",
        },
    ).items()
}
"""Whole scripts that are no terms."""
FRACTIONS = _spellings(
    Terminal.FRACTION,
    {"fraction": r"\frac \dfrac \tfrac \cfrac \nicefrac \sfrac", "binomial": r"\binom \dbinom \tbinom"},
)
UPRIGHT = _set_of(r"\mathrm \mathsf \mathit \operatorname")
TEXT = _set_of(r"\text \textrm \textit \textnormal \textup \mbox")
BLACKBOARD_FONTS = _set_of(r"\mathbb \mathbbm \mathds \Bbb")
OLD_FONTS = {r"\rm": r"\mathrm", r"\bf": r"\mathbf", r"\cal": r"\mathcal", r"\sf": r"\mathsf"}
SIZES = _set_of(r"\big \Big \bigg \Bigg")
SILENT = {" ", "\\ "} | _set_of(
    r"\, \; \: \! \> ~ \thinspace \medspace \thickspace \enspace \negthinspace \displaystyle \textstyle "
    r"\scriptstyle \limits \nolimits \nonumber \notag \qedhere \allowbreak \displaybreak \mathstrut"
)
SILENT_WITH_ARGUMENT = _set_of(r"\label \tag \hspace \vspace \phantom \hphantom \vphantom \color")
ANNOTATED = _set_of(r"\overset \underset \stackrel \textcolor")
"""Their first argument is a remark on the second."""
WRAPPERS = _set_of(r"\ensuremath \mathop \mathrel \mathbin \mathopen \mathclose")
DISPLAYS = _set_of("equation align gather multline eqnarray displaymath flalign aligned gathered split")
UNICODE = {
    character: latex
    for latex, characters in {
        r"\le": "≤⩽≦",
        r"\ge": "≥⩾≧",
        r"\ne": "≠",
        r"\coloneqq": "≔",
        r"\in": "∈∊",
        r"\notin": "∉",
        r"\lesssim": "≲",
        r"\gtrsim": "≳",
        r"\asymp": "≍",
        r"\preceq": "⪯≼",
        r"\succeq": "⪰≽",
        r"\prec": "≺",
        r"\succ": "≻",
        "-": "−–",
        r"\cdot": "·⋅∙",
        r"\times": "×",
        "*": "∗",
        r"\star": "⋆",
        "/": "÷⁄∕",
        "'": "′’",
        r"\surd": "√",
        r"\sqrt[3]": "∛",
        r"\sum": "∑",
        r"\prod": "∏",
        r"\int": "∫",
        r"\infty": "∞",
        r"\dots": "…⋯",
        r"\neg": "¬",
        r"\wedge": "∧",
        r"\vee": "∨",
        r"\implies": "⇒⟹",
        r"\iff": "⇔⟺",
        r"\forall": "∀",
        r"\exists": "∃",
        r"\langle": "⟨〈",
        r"\rangle": "⟩〉",
        r"\lfloor": "⌊",
        r"\rfloor": "⌋",
        r"\lceil": "⌈",
        r"\rceil": "⌉",
        "|": "∣",
        r"\|": "‖∥",
        r"\top": "⊤",
        r"^\top": "ᵀ",
        r"\ell": "ℓ",
        r"\mu": "µ",
        r"\epsilon": "ϵ",
        r"\phi": "ϕ",
        r"\vartheta": "ϑ",
        "h": "ℎ",
        "": "\u200b\u2060\u2061\u2062\ufeff",  # invisible, and copied with a formula from a page
    }.items()
    for character in characters
}
ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar"}
_NO_OPTIMUM = "Name its value by a letter, and give what is known of it as hypotheses"
_NO_ASYMPTOTICS = r"For an inequality up to a constant, write \lesssim"
REMEDIES = {
    **dict.fromkeys(_set_of(r"\sup \inf \lim \limsup \liminf \arg \nabla \partial"), _NO_OPTIMUM),
    **dict.fromkeys(_set_of(r"\ll \gg \approx \simeq \propto"), _NO_ASYMPTOTICS),
    **dict.fromkeys(_set_of(r"\pm \mp"), "State each sign by itself"),
    r"\sim": "Named distributions and asymptotics are not known. Give what is needed of them as hypotheses",
    r"\mid": r"For an absolute value write \lvert and \rvert. Conditioning and divisibility are not known",
    r"\lg": r"Write \log_2 or \log_{10}",
    ".": r"Write a product with \cdot",
}
"""For what is often met and not read."""
