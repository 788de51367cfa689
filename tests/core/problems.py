"""Seeded problems of known conditioning and rank."""

import numpy as np
from hypothesis import strategies as st


def gaussian(rng, shape, is_complex=False):
    values = rng.standard_normal(shape)
    return values + 1j * rng.standard_normal(shape) if is_complex else values


def conditioned(rng, rows, columns, condition, is_complex=False):
    """Singular values that fall evenly, or all at once at the start or at the end."""
    size = min(rows, columns)
    left, right = (np.linalg.qr(gaussian(rng, (n, size), is_complex))[0] for n in (rows, columns))
    fall = np.linspace(0, 1, size)
    fall = (fall, np.floor(fall), np.ceil(fall))[rng.integers(3)]
    return left * condition**-fall @ right.conj().T


def of_rank(rng, rows, columns, rank, is_complex=False):
    """Small whole numbers, so that the dependencies hold exactly."""
    left, right = (np.round(3 * gaussian(rng, (n, rank), is_complex)) for n in (rows, columns))
    return left @ right.T


def targets_for(rng, matrix, residual, count=1):
    """Each column matters equally to them, and the noise is `residual` times the signal."""
    is_complex = np.iscomplexobj(matrix)
    sizes = np.abs(matrix).max(axis=0)
    signal = matrix / (sizes + (sizes == 0)) @ gaussian(rng, (len(sizes), count), is_complex)
    return signal + residual * np.abs(signal).mean() * gaussian(rng, signal.shape, is_complex)


@st.composite
def systems(draw):
    """A and b: real or complex, tall or wide, of any rank from 0 up."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, columns, is_complex = draw(st.tuples(st.integers(1, 9), st.integers(1, 9), st.booleans()))
    rank = min(rows, columns) - draw(st.integers(0, min(rows, columns)))
    return of_rank(rng, rows, columns, rank, is_complex), gaussian(rng, rows, is_complex)
