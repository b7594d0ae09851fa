"""What a probe's cases add up to, for each of its claims, as plain data."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from numerics.exhibits import Exhibit
from numerics.probing.assessment import assess, facts_at, fault_rejected, is_exact
from numerics.probing.cases import Case, Run
from numerics.probing.declaration import Probe
from numerics.probing.planted_faults import PlantedFault, Subtlety
from numerics.repeatable import repeatable
from theory.claim import Claim
from theory.kernel.witnesses import refutes
from theory.latex import Shown, show


@dataclass(frozen=True)
class Violation:
    """A case that breaks the statement. Only an `exact` one refutes it."""

    values: list[tuple[Shown, Shown]]
    label: str
    exact: bool


@dataclass
class Group:
    """The cases of one kind. `sides` holds log10 of the smaller and the larger side of each.

    Vacuous cases have no sides, since a ratio to a bound that says nothing says nothing. `drawn` is whether
    Hypothesis drew the cases.
    """

    name: str
    cases: int = 0
    vacuous: int = 0
    violations: int = 0
    sides: list[tuple[float, float]] = field(default_factory=list)
    drawn: bool = False

    @property
    def log10_ratio(self) -> float | None:
        """log10 of the highest ratio of the smaller side to the larger."""
        return max((low - high for low, high in self.sides if math.isfinite(low - high)), default=None)


@dataclass
class Tally:
    """What the cases of one probe add up to for one claim.

    `caught` is the most telling planted fault that a case rejected. `measured_facts` counts, for each assumed
    fact, the cases against which it was held.
    """

    groups: dict[str, Group] = field(default_factory=dict)
    violation: Violation | None = None
    broken_facts: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    drawn: bool = False
    caught: PlantedFault | None = None
    measured_facts: Counter[str] = field(default_factory=Counter)

    def add(self, claim: Claim, case: Case) -> None:
        assessed = assess(claim, case.values) if case.counts_for(claim) else None
        if assessed is None:
            return
        if case.planted:
            if assessed.violated:
                self.caught = PlantedFault(Subtlety.WRONG_OBJECT, case.planted)
            return
        group = self.groups.setdefault(case.group, Group(case.group, drawn=self.drawn))
        group.cases += 1
        group.vacuous += assessed.vacuous
        group.violations += assessed.violated
        if not assessed.vacuous:
            self.caught = fault_rejected(claim, case.values, beyond=self.caught) or self.caught
            if assessed.sides:
                group.sides.append(assessed.sides)
        for name, holds in facts_at(claim, case.values).items():
            self.measured_facts[name] += 1
            if not holds and name not in self.broken_facts:
                self.broken_facts.append(name)
        if assessed.violated:
            self._keep_violation(claim, case)

    def _keep_violation(self, claim: Claim, case: Case) -> None:
        """Keep the first exact violation, and until there is one, the first of any kind."""
        if self.violation and self.violation.exact:
            return
        values = {variable: case.values[variable] for variable in claim.variables}
        exact = is_exact(values) and refutes(claim, values)
        if exact or self.violation is None:
            shown = [(show(variable), show(value)) for variable, value in values.items()]
            self.violation = Violation(shown, case.label, exact)


@dataclass(frozen=True)
class Gathered:
    """One run of the probe `name`: a tally by the id of each claim. They are empty if it had a `crash`."""

    name: str
    tallies: dict[str, Tally]
    crash: str = ""

    @classmethod
    def crashed(cls, probe: Probe, how: str) -> "Gathered":
        return cls(probe.name, {claim.id: Tally() for claim in probe.claims}, f"The probe {probe.name} {how}")

    def only_for(self, claim_id: str) -> "Gathered":
        return replace(self, tallies={claim_id: self.tallies[claim_id]})


def gather(probe: Probe, run: Run) -> Gathered:
    """Run `probe`, on one thread and with torch freshly seeded. An exception is recorded, and not raised."""
    try:
        with repeatable(run.seed, run.device):
            return Gathered(probe.name, _tallies(probe, run))
    except Exception as error:
        return Gathered.crashed(probe, f"raised {type(error).__name__}: {error}")


def _tallies(probe: Probe, run: Run) -> dict[str, Tally]:
    tallies = {claim.id: Tally(drawn=probe.steered) for claim in probe.claims}
    for found in probe.cases(run):
        if isinstance(found, Case):
            for claim in probe.claims:
                tallies[claim.id].add(claim, found)
        elif isinstance(found, Exhibit):
            tallies[probe.claims[0].id].exhibits.append(found)
        else:
            raise TypeError(
                f"the study {probe.name} yielded {found!r}; wrap measured values in numerics.Case"
            )
    return tallies
