"""The claims that a proof uses. Each is proved once, as the kernel reads it, and applied at its values."""

import sympy

from theory.claim import Claim, Instance
from theory.coq import evidence, rules, syntax, totals  # noqa: F401 (loading them registers their rules)
from theory.coq.expressions import Values, plain, restated
from theory.coq.formulas import Formula, Source, established, implication, instantiated, logically
from theory.coq.scope import Scope
from theory.coq.script import Script, each_step
from theory.kernel.derivation import Derivation
from theory.kernel.problem import Problem
from theory.language import logic
from theory.language.formulas import Unsupported
from theory.language.logic import TRUE, All, Condition, Ranging, all_of, declared, is_fully_declared, parts_in
from theory.language.terms import Term, stand_in, symbols_in

_SAMPLES = [sympy.Rational(number) for number in (1, 0, -1, 2, -2, "1/2", "-1/2")]
"""Every declaration that the kernel understands admits one of these."""


class Lemmas:
    """Attributes:
    texts: each lemma with its proof, after those that it uses.
    """

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._names: dict[Claim, str] = {}

    def prove(self, script: Script, scope: Scope, derivation: Derivation) -> None:
        """Write the proof of the kernel's goal, where its hypotheses are known."""
        problem = derivation.problem
        steps = list(each_step(derivation.steps))
        local = {step.inference.fresh for step in steps}
        for part in parts_in(All((problem.premises, *(step.inference.gives for step in steps)))):
            if part.is_Symbol and part not in local:
                _in_scope(script, scope, part)
        proved = {lemma.claim: lemma for lemma in derivation.lemmas}
        for instance in derivation.claim.uses:
            if instance.claim in proved:
                self._apply(script, scope, problem, instance, proved[instance.claim])
        script.reach(scope, derivation.steps, problem.goal)

    def _name(self, lemma: Derivation) -> str:
        if lemma.claim in self._names:
            return self._names[lemma.claim]
        problem = lemma.problem
        scope = Scope()
        script = Script(lemma.steps, problem.goal)
        variables = "".join(f" ({scope.bind(symbol)} : R)" for symbol in problem.symbols)
        statement = syntax.arrow(scope.proposition(_premises(problem)), scope.proposition(problem.goal))
        scope.learn(_premises(problem), script.introduce(scope))
        self.prove(script, scope, lemma)
        script.write(f"exact {evidence.proof_of(scope, problem.goal)}")
        name = f"lemma'{len(self._names) + 1}"
        heading = f"(* The claim {syntax.harmless(lemma.claim.id)}. *)\nLemma {name}{variables} :"
        self.texts.append("\n".join([heading, f"  {statement.text}.", "Proof.", *script.lines, "Qed."]))
        self._names[lemma.claim] = name
        return name

    def _apply(self, script: Script, scope: Scope, user: Problem, use: Instance, lemma: Derivation) -> None:
        """Prove what the kernel draws from one use of a lemma: an instance, and that at other integers."""
        if not lemma.claim.is_scalar:
            raise Unsupported(f"it uses the lemma {lemma.claim.id}, which is not scalar")
        typed = {symbol: use.substitution.get(symbol, symbol) for symbol in lemma.problem.symbols}
        terms = {symbol: user.reader.inside().term(sympy.sympify(value)) for symbol, value in typed.items()}
        for symbol in sorted(set().union(*map(symbols_in, terms.values())), key=sympy.default_sort_key):
            _in_scope(script, scope, symbol)
        instance, *elsewhere = Problem(user.claim, [(use, lemma.problem)], constants=user.constants).lemmas
        if script.lacking(scope, instance):
            script.deduce(scope, instance, [self._instance(scope, lemma, terms, {})])
        integers = [part for part in parts_in(instance) if part.is_Symbol and part.is_integer]
        for symbol, general in zip(filter(is_fully_declared, integers), elsewhere, strict=True):
            if isinstance(general, Ranging) and script.lacking(scope, general):
                self._generalise(script, scope, lemma, terms, symbol, general)

    def _generalise(
        self,
        script: Script,
        scope: Scope,
        lemma: Derivation,
        terms: dict[sympy.Symbol, Term],
        symbol: sympy.Symbol,
        general: Ranging,
    ) -> None:
        index = stand_in(general.over.variable("k"))

        def body(inner: Scope) -> Formula:
            return instantiated(inner, general.body, {general.index: plain(inner, index)})

        with script.at_member(scope, index, general.over, lambda inner: body(inner).code) as (label, inner):
            proof, formula = self._instance(inner, lemma, terms, {symbol: plain(inner, index)})
            script.write(logically([proof], formula, body(inner)))
        scope.learn(general, label)

    def _instance(
        self, scope: Scope, lemma: Derivation, terms: dict[sympy.Symbol, Term], changes: Values
    ) -> Source:
        """The lemma at `terms`, with what is declared of the symbols that it shares with its user."""
        problem = lemma.problem
        values = {symbol: restated(scope, term, changes) for symbol, term in terms.items()}
        premise = instantiated(scope, _premises(problem), values)
        formula = implication(premise, instantiated(scope, problem.goal, values))
        shared = all_of(*(declared(symbol) for symbol, value in values.items() if value.term == symbol))
        applied = syntax.use(self._name(lemma), *(value.code for value in values.values()))
        return Source(syntax.joined([applied, evidence.proof_of(scope, shared)]), formula)


def _premises(problem: Problem) -> Condition:
    return all_of(*map(declared, problem.symbols), problem.hypotheses)


def _in_scope(script: Script, scope: Scope, symbol: sympy.Symbol) -> None:
    """Introduce a symbol that only a lemma or a step mentions. Any value that it may take will do."""
    if symbol in scope.names:
        return
    condition = declared(symbol)
    value = next(value for value in _SAMPLES if logic.substitute(condition, {symbol: value}) == TRUE)
    witness = established(scope, instantiated(scope, condition, {symbol: plain(scope, value)}))
    name = scope.bind(symbol)
    label = scope.label()
    statement = f"exists {name} : R, {scope.proposition(condition).text}"
    script.write(f"assert ({statement}) as [{name} {label}] by (exists {scope.code(value)}; exact {witness})")
    scope.learn(condition, label)
