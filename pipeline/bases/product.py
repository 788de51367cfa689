"""Interactions: every term of one basis times every term of the others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain, product
from typing import Any, Self

import numpy as np

from pipeline.bases.base import Judge, require_room
from pipeline.bases.composite import Composite
from pipeline.bases.expansion import Combination, Expansion, Form, Key, multiply
from pipeline.bases.inputs import Inputs
from pipeline.core.arrays import Array, column_norms, nonzero
from pipeline.core.doubled import Doubled
from pipeline.errors import InputError


@dataclass(frozen=True)
class Product(Composite):
    """Only the products. List the factors before it in `Terms` to have their own effects too."""

    product: Sequence[Any] = ()

    members_field = "product"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.product) < 2:
            raise InputError("A product needs two bases or more.")

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        return super().settle(replace(inputs, crossed=True), best_of)

    def expand(self, inputs: Inputs, earlier: Sequence[Expansion] = ()) -> list[Expansion]:
        present = {key for part in earlier for key in map(frozenset, part.term_keys())}
        choices = [member.expand(replace(inputs, crossed=True)) for member in self.members]
        widths = (sum(part.width for part in parts) for parts in choices)
        require_room(math.prod(widths), "This product")
        return [Crossed.of(_coded(factors, present), inputs) for factors in product(*choices)]


def _coded(factors: Sequence[Expansion], present: set[frozenset]) -> Iterator[Expansion]:
    """A factor leaves out its first level only where the model has the other factors without it."""
    for place, factor in enumerate(factors):
        others = _crossed_keys([*factors[:place], *factors[place + 1 :]])
        has_margin = all(frozenset(key) in present for key in others)
        yield factor if has_margin else factor.completed() or factor


def _crossed_keys(factors: Sequence[Expansion]) -> list[Key]:
    return [tuple(chain(*keys)) for keys in product(*(factor.term_keys() for factor in factors))]


@dataclass(frozen=True, eq=False)
class Crossed(Expansion):
    factors: tuple[Expansion, ...]
    sizes: tuple[Array, ...] = field(default=())
    """The root mean square of each factor's columns."""

    size_field = "sizes"

    @staticmethod
    def of(factors: Iterator[Expansion], inputs: Inputs) -> "Crossed":
        kept = tuple(factors)
        powered = [name for factor in kept if factor.combinations for name in factor.columns]
        if len(set(powered)) < len(powered):  # Powers of one input would merge into one term.
            kept = tuple(factor.in_form("plain") for factor in kept)
        samples = (factor.values(inputs.named(factor.columns).sample()[:2000]) for factor in kept)
        sizes = tuple(nonzero(column_norms(values)) / len(values) ** 0.5 for values in samples)
        names = dict.fromkeys(chain(*(factor.columns for factor in kept)))
        return Crossed(tuple(names), kept, sizes)

    def terms(self) -> list[str]:
        return ["*".join(names) for names in product(*(each.terms() for each in self.factors))]

    @property
    def label(self) -> str:
        sources = (dict.fromkeys(factor.sources()) for factor in self.factors)
        return "*".join(f"({' + '.join(s)})" if len(s) > 1 else "".join(s) for s in sources)

    def fill(self, x: Array, out: Array) -> None:
        first, *rest = (factor.values(x[:, places]).T for factor, places in self._reading)
        for values in rest:
            first = (first[:, None] * values).reshape(-1, len(x))
        out[:] = first.T

    def roughness(self) -> Array | None:
        """Each factor's roughness, summed over the columns of the others."""
        roots = [factor.roughness() for factor in self.factors]
        rough = [(place, root) for place, root in enumerate(roots) if root is not None]
        if not rough:
            return None
        # Only powers carry units. Other columns are of size 1 where they are not zero.
        neutral = [
            np.diag(sizes) if factor.combinations else np.eye(factor.width)
            for factor, sizes in zip(self.factors, self.sizes, strict=True)
        ]
        stacked = [reduce(np.kron, [*neutral[:at], root, *neutral[at + 1 :]]) for at, root in rough]
        if len(stacked) == 1:
            return stacked[0]
        _, values, right = np.linalg.svd(np.vstack(stacked), full_matrices=False)
        return (values[:, None] * right)[values > 1e-12 * values.max(initial=0)]

    @property
    def rounding(self) -> float:
        return sum(factor.rounding for factor in self.factors)

    def exact(self, x: Array) -> Doubled:
        first, *rest = (factor.exact(x[:, places]) for factor, places in self._reading)
        for values in rest:
            cube = first[:, :, None] * values[:, None, :]
            first = Doubled(cube.high.reshape(len(x), -1), cube.low.reshape(len(x), -1))
        return first

    def noise(self) -> Array:
        return sum(
            reduce(np.kron, [*self.sizes[:place], factor.noise(), *self.sizes[place + 1 :]])
            for place, factor in enumerate(self.factors)
        ) + np.zeros(self.width)

    def term_keys(self) -> list[Key]:
        return _crossed_keys(self.factors)

    @cached_property
    def combinations(self) -> list[Combination] | None:
        if all(factor.combinations is None for factor in self.factors):
            return None
        each: list[Sequence[Combination]] = [
            factor.combinations or [{key: 1.0} for key in factor.term_keys()]
            for factor in self.factors
        ]
        return [multiply(combination) for combination in product(*each)]

    def in_form(self, form: Form) -> Self:
        return replace(self, factors=tuple(factor.in_form(form) for factor in self.factors))

    @cached_property
    def _reading(self) -> list[tuple[Expansion, list[int]]]:
        return [(each, list(map(self.columns.index, each.columns))) for each in self.factors]
