"""Bases made of other bases, each on its own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

from pipeline.bases.base import Basis, Judge, require_few
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs
from pipeline.errors import InputError


@dataclass(frozen=True)
class Composite(Basis):
    """Members are bases, their names, or mappings such as {basis: spline, columns: [x]}."""

    columns: None = field(default=None, init=False, repr=False)

    members_field: ClassVar[str]

    def __post_init__(self) -> None:
        entries = getattr(self, self.members_field)
        if isinstance(entries, str) or not isinstance(entries, Sequence):
            raise InputError(f"basis.{self.members_field} must be a list of bases.")
        object.__setattr__(self, self.members_field, tuple(map(_as_basis, entries)))
        require_few(len(member.candidates()) for member in self.members)

    @property
    def members(self) -> tuple[Basis, ...]:
        return getattr(self, self.members_field)

    def candidates(self) -> list[Self]:
        return list(map(self._of, product(*(member.candidates() for member in self.members))))

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        """One member at a time, each judged within the whole model."""
        settled = self
        for place, member in enumerate(self.members):
            judge = partial(settled._best_member, place, best_of)
            settled = settled._with(place, member.settle(inputs, judge))
        return settled

    def settings(self) -> dict[str, Any]:
        return {
            f"{self.members_field}.{place}.{name}": value
            for place, member in enumerate(self.members)
            for name, value in ({"basis": member.name} | member.settings()).items()
        }

    def arranged(self, parts: list[Expansion], inputs: Inputs) -> list[Expansion]:
        return parts

    def _best_member(self, place: int, best_of: Judge[Self], members: Sequence[Basis]) -> Basis:
        return best_of([self._with(place, member) for member in members]).members[place]

    def _with(self, place: int, member: Basis) -> Self:
        return self._of([*self.members[:place], member, *self.members[place + 1 :]])

    def _of(self, members: Sequence[Basis]) -> Self:
        changes: dict[str, Any] = {self.members_field: members}
        return replace(self, **changes)


def _as_basis(entry: Any) -> Basis:
    if not isinstance(entry, Mapping):
        return Basis.resolve(entry)
    settings = dict(entry)
    if "basis" not in settings and "product" not in settings:
        raise InputError(
            f"The entry {settings} names no basis. Write it as {{basis: spline, columns: [x]}}, "
            "or as {product: [...]}."
        )
    return Basis.resolve(settings.pop("basis", "product"), **settings)
