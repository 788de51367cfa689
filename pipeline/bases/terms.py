"""Several bases side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.bases.composite import Composite
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs


@dataclass(frozen=True)
class Terms(Composite):
    """The sum of several bases, in the order given. Inputs that none takes enter linearly."""

    terms: Sequence[Any] = ()

    members_field = "terms"

    def expand(self, inputs: Inputs, earlier: Sequence[Expansion] = ()) -> list[Expansion]:
        parts: list[Expansion] = []
        for member in self.members:
            parts += member.expand(inputs, [*earlier, *parts])
        return parts
