"""Choose among candidate bases and penalties, from the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from pipeline.bases import Basis
from pipeline.core.arrays import Array
from pipeline.core.routes import factorise
from pipeline.core.scoring import Curve, curves, simplest_best
from pipeline.core.solvers import Ridge, Solver
from pipeline.core.system import System
from pipeline.design import Design
from pipeline.errors import InputError
from pipeline.stages.design import Designer
from pipeline.stages.rows import DesignRows


@dataclass(frozen=True)
class Choice:
    basis: Basis
    rows: DesignRows
    system: System
    alpha: float = 0.0
    table: pl.DataFrame | None = None
    """The score of every candidate, if there was a choice."""
    notes: tuple[str, ...] = ()
    is_tuned: bool = False
    """Whether the targets had a say in the basis or the penalty."""


def select(basis: Basis, designer: Designer, by: str) -> Choice:
    """Settle what is auto, on a sample if the data is long. Then score what is listed."""
    final = _Contest(designer, by)
    search = _Search(final)
    given = basis.candidates()
    finalists = [each.settle(designer.inputs, search.best_of) for each in given]
    choice = final.decide(finalists)
    is_tuned = choice.table is not None or finalists != given or designer.solver.alphas == "auto"
    return replace(choice, notes=(*search.notes(), *final.notes()), is_tuned=is_tuned)


@dataclass
class _Contest:
    designer: Designer
    by: str
    scored: list[tuple[Basis, Curve | InputError]] = field(default_factory=list)
    leader: Choice | None = None
    """Only the best candidate so far keeps its factor."""

    def best_of(self, bases: Sequence[Any], unopposed: bool = False) -> Any:
        fresh: list[Basis] = []
        for basis in bases:
            if basis not in fresh and all(basis != known for known, _ in self.scored):
                fresh.append(basis)
        for family in _nested([(basis, self.designer.design(basis)) for basis in fresh]):
            self._score(family, unopposed)
        return self._best(bases)[0]

    def decide(self, bases: Sequence[Basis]) -> Choice:
        self.best_of(bases, unopposed=len(bases) == 1 and not self.scored)
        basis, curve, place = self._best(bases)
        if curve is None:
            raise next(result for _, result in self.scored if isinstance(result, InputError))
        choice = self.leader
        if choice is None or choice.basis != basis:
            rows = self.designer.rows(self.designer.design(basis))
            choice = Choice(
                basis, rows, System.of(self.designer.problem(rows), self.designer.solver)
            )
        return replace(choice, alpha=float(curve.alphas[place]), table=self._table(curve, place))

    def notes(self) -> list[str]:
        refusals = [result for _, result in self.scored if isinstance(result, InputError)]
        if not refusals:
            return []
        return [f"{len(refusals)} of {len(self.scored)} candidates were passed over. {refusals[0]}"]

    def _score(self, family: list[tuple[Basis, Design]], unopposed: bool = False) -> None:
        """The first design holds the columns of all the others, so its passes serve them all."""
        designer, solver = self.designer, self.designer.solver
        host = designer.rows(family[0][1])
        if len(family) > 1 and host.count <= host.width:  # Nothing is compressed: nothing to share.
            for member in family:
                self._score([member])
            return
        factor = factorise(host) if len(family) > 1 else solver.factorise(host)
        choices, places = [], []
        for basis, design in family:
            rows = host if design is host.tiler.design else designer.rows(design)
            columns = _columns_within(design, host.tiler.design)
            try:
                system = System.of(designer.problem(rows), solver, factor.of_columns(columns))
            except InputError as refusal:
                self.scored.append((basis, refusal))
                continue
            choices.append(Choice(basis, rows, system))
            places.append((system, columns))
        if choices:
            solver = _left_to_choose(solver, choices)
            # With nothing to choose, no pass is spent on a score.
            if unopposed and solver.alphas != "auto" and len(solver.alphas) < 2:
                found = [Curve(np.array(solver.alphas or [0.0]), np.zeros(1), np.zeros(1))]
            else:
                found = curves(host, places, solver, self.by)
            self.scored += [(each.basis, curve) for each, curve in zip(choices, found, strict=True)]
            best = self._best([basis for basis, _ in self.scored])[0]
            self.leader = next((each for each in choices if each.basis == best), self.leader)

    def _best(self, bases: Sequence[Basis]) -> tuple[Basis, Curve | None, int]:
        """The best of these bases, its curve, and the place on it of the best α."""
        entries = [
            (basis, curve, simplest_best(curve.scores, curve.effective_df))
            for basis, curve in self._curves()
            if basis in bases
        ]
        if not entries:
            return bases[0], None, 0
        scores, freedom = np.array([(c.scores[at], c.effective_df[at]) for _, c, at in entries]).T
        return entries[simplest_best(scores, freedom)]

    def _curves(self) -> list[tuple[Basis, Curve]]:
        return [(basis, curve) for basis, curve in self.scored if isinstance(curve, Curve)]

    def _table(self, chosen: Curve, place: int) -> pl.DataFrame | None:
        """Each setting that varied, α, the degrees of freedom and the score."""
        bases, found = zip(*self._curves(), strict=True)
        lengths = [len(curve.scores) for curve in found]
        if sum(lengths) < 2:
            return None
        settings = [basis.settings() for basis in bases]
        columns: dict[str, Any] = {}
        for name in settings[0]:
            values = [each.get(name) for each in settings]
            if any(value != values[0] for value in values):
                numbers = [v if isinstance(v, int | float) else None for v in values]
                if any(number is not None for number in numbers):
                    series = pl.Series(numbers, strict=False)
                    columns[name] = series.gather(np.repeat(np.arange(len(found)), lengths))
        order = list(columns)
        if self.designer.solver.alphas:
            columns["alpha"] = np.concatenate([curve.alphas for curve in found])
        scores = np.concatenate([curve.scores for curve in found])
        columns |= {
            "effective_df": np.concatenate([curve.effective_df for curve in found]),
            "score": pl.Series(np.where(np.isfinite(scores), scores, np.nan), nan_to_null=True),
            "chosen": [c is chosen and at == place for c in found for at in range(len(c.scores))],
        }
        table = pl.DataFrame(columns)
        return table.sort(order, maintain_order=True) if order else table


@dataclass
class _Search:
    """The judge of auto settings. It draws its sample only if a basis asks it something."""

    final: _Contest
    contest: _Contest | None = None

    def best_of(self, bases: Sequence[Any]) -> Any:
        if self.contest is None:
            designer = self.final.designer
            sample = designer.training.on_sample()
            self.contest = self.final
            if sample is not designer.training:
                self.contest = _Contest(replace(designer, training=sample), self.final.by)
        return self.contest.best_of(bases)

    def notes(self) -> list[str]:
        if self.contest is None or self.contest is self.final:
            return []
        rows = self.contest.designer.training.rows
        return [f"The basis chose its auto settings on a sample of {rows:,} rows."]


def _left_to_choose(solver: Solver, choices: Sequence[Choice]) -> Solver:
    """Once each of several curves has its likeliest smoothness, choosing α adds only noise."""
    systems = (choice.system for choice in choices)
    balanced = all(system.smoothness and len(system.problem.roughness) > 1 for system in systems)
    if balanced and isinstance(solver, Ridge) and solver.alphas == "auto":
        return replace(solver, alpha=1.0)
    return solver


def _nested(members: list[tuple[Basis, Design]]) -> list[list[tuple[Basis, Design]]]:
    families: list[list[tuple[Basis, Design]]] = []
    for member in sorted(members, key=lambda member: -member[1].width):
        for family in families:
            own = member[1].identities
            if len(set(own) & set(family[0][1].identities)) == len(own):
                family.append(member)
                break
        else:
            families.append([member])
    return families


def _columns_within(design: Design, host: Design) -> Array:
    if design is host:
        return np.arange(host.width)
    places = {identity: place for place, identity in enumerate(host.identities)}
    return np.array([places[identity] for identity in design.identities])
