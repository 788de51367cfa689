"""What a basis has learned: a fixed map from some inputs to some columns of the design."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from pipeline.core.arrays import EPS, Array
from pipeline.core.change import Exact
from pipeline.core.doubled import Doubled

Key = tuple[Hashable, ...]
"""A term, as the factors that it is the product of. The intercept has none."""
Combination = Mapping[Key, Exact]
Form = Literal["anchored", "plain"]


@dataclass(frozen=True, eq=False)
class Expansion:
    """A subclass needs only `terms` and `fill`.

    Its fields are saved with the model, so they hold numbers, text, arrays or tuples of these.
    """

    columns: tuple[str, ...]
    """The inputs that it reads."""

    size_field: ClassVar[str] = ""
    """A field that only adds or removes columns, and leaves the others as they are."""

    def terms(self) -> list[str]:
        """The name of each column."""
        raise NotImplementedError

    def fill(self, x: Array, out: Array) -> None:
        """Write the columns for the rows `x` into `out`. A category comes as its level's index."""
        raise NotImplementedError

    def roughness(self) -> Array | None:
        """L, of full row rank, if ridge should penalise ‖Lθ‖² in place of each column's size."""
        return None

    @cached_property
    def width(self) -> int:
        return len(self.terms())

    @property
    def label(self) -> str:
        return f"{type(self).__name__.lower()}({', '.join(self.columns)})"

    def sources(self) -> list[str]:
        """The line of the ANOVA table that each column counts toward."""
        return [self.label] * self.width

    def values(self, x: Array) -> Array:
        out = np.empty((len(x), self.width), order="F")
        self.fill(x, out)
        return out

    # Precision.

    @property
    def rounding(self) -> float:
        """The relative error of the columns that `exact` cannot remove."""
        return EPS

    def exact(self, x: Array) -> Doubled:
        return Doubled.of(self.values(x))

    def noise(self) -> Array:
        """How far the rounding of the inputs may have moved each column's entries."""
        return np.zeros(self.width)

    # Algebra. An expansion may fit better-conditioned columns than the terms it reports.

    @cached_property
    def signature(self) -> Hashable:
        """Columns with the same signature and name are the same function."""
        kept = (field.name for field in fields(self) if field.name != self.size_field)
        return type(self), *(_hashable(getattr(self, name)) for name in kept)

    def term_keys(self) -> list[Key]:
        return [((self.signature, term),) for term in self.terms()]

    @property
    def combinations(self) -> list[Combination] | None:
        """Each column as an exact sum of terms, unless it is simply its own term."""
        return None

    def in_form(self, form: Form) -> Self:
        """The same terms from columns that lean on no others (anchored), or as defined (plain)."""
        return self

    def completed(self) -> Self | None:
        """With the column that was left out because all of them would add up to 1."""
        return None


def multiply(combinations: Iterable[Combination]) -> Combination:
    product: dict[Key, Fraction] = {(): Fraction(1)}
    for factor in combinations:
        total: dict[Key, Fraction] = {}
        for left, a in product.items():
            for right, b in factor.items():
                total[left + right] = total.get(left + right, 0) + a * Fraction(b)
        product = total
    return {key: value for key, value in product.items() if value}


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Expansion):
        return value.signature
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
