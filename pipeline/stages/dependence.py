"""Which terms depend on which, exactly or nearly, in the user's own names."""

import numpy as np
import polars as pl

from pipeline.core.arrays import Array
from pipeline.core.conditioning import Conditioning
from pipeline.core.null_space import NullSpace
from pipeline.core.rank import Rank
from pipeline.design import Design

HIGH_CONDITION_INDEX = 30.0
HIGH_PROPORTION = 0.5
_SPELT_TERMS = 12


def relations(design: Design, rank: Rank, null: NullSpace | None) -> list[Array]:
    """For each term that the terms before it explain, its relation to them, with −1 on itself.

    The null vectors are a basis already, but in terms that were picked for their conditioning.
    """
    if null is None:
        return []
    late = np.delete(np.arange(design.width), rank.earliest())
    vectors = null.terms
    if len(late) == vectors.shape[1]:
        mix = np.linalg.pinv(vectors[late], rtol=1e-13)
        if np.allclose(vectors[late] @ mix, np.eye(len(late)), atol=1e-6):
            mix[np.abs(mix) < 1e-12 * np.abs(mix).max(axis=0)] = 0
            reduced = vectors @ mix
            vectors = np.where(np.abs(reduced) > 1e-9 * (abs(vectors) @ abs(mix)), reduced, 0.0)
    found = []
    for vector in vectors.T:
        if vector.any():
            last, exponents = np.flatnonzero(vector)[-1], design.change.exponents
            with np.errstate(over="ignore"):
                found.append(np.ldexp(vector / -vector[last], exponents - exponents[last]))
    return found


def equation(terms: list[str], relation: Array) -> str:
    """Such as `cnt = casual + registered`."""
    *others, own = np.flatnonzero(relation)
    words = []
    for place in others[:_SPELT_TERMS]:
        size = f"{abs(relation[place]):.6g}"
        term = terms[place] if size == "1" else f"{size}·{terms[place]}"
        words += ["-" if relation[place] < 0 else "+", term]
    if len(others) > _SPELT_TERMS:
        words.append(f"+ … ({len(others) - _SPELT_TERMS:,} more)")
    right = " ".join(words).removeprefix("+ ") or "0"
    return f"{terms[own]} = {'-' + right[2:] if words[:1] == ['-'] else right}"


def near_dependencies(design: Design, conditioning: Conditioning) -> pl.DataFrame:
    """Belsley's rule: a high condition index that causes most of the variance of several terms."""
    rows = []
    if conditioning.variance_proportions is not None:
        values = conditioning.scaled_values
        for value, shares in zip(
            values[::-1], conditioning.variance_proportions[::-1], strict=True
        ):
            index = values[0] / value if value else np.inf
            involved = np.flatnonzero(shares >= HIGH_PROPORTION)
            if index >= HIGH_CONDITION_INDEX and len(involved) > 1:
                rows += [(index, design.terms[place], shares[place]) for place in involved]
    schema = {"condition_index": pl.Float64, "term": pl.String, "proportion": pl.Float64}
    return pl.DataFrame(rows, schema=schema, orient="row")
