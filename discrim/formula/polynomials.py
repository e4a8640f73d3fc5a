"""Orthogonal polynomials by the three-term recurrence (Forsythe, 1957)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim.arrays import Floats


class Polynomials(NamedTuple):
    """Polynomials of degree 1 and up that are orthonormal over the values they were learnt on."""

    centre: float
    constant: float
    shifts: Floats
    norms: Floats

    @classmethod
    def over(cls, x: Floats, degree: int) -> Polynomials:
        """Learn the recurrence. Each new polynomial is cleared twice of all the earlier ones."""
        centre, constant = float(x.mean()), len(x) ** -0.5
        x = x - centre
        basis, shifts, norms = np.full((degree + 1, len(x)), constant), *np.empty((2, degree))
        for at in range(degree):
            raised, earlier = x * basis[at], basis[: at + 1]
            shifts[at] = (raised * basis[at]).sum()
            for _ in range(2):
                # einsum, unlike BLAS, sums in an order that does not depend on the threads.
                raised -= np.einsum("k,kn", np.einsum("kn,n", earlier, raised), earlier)
            norms[at] = np.sqrt((raised * raised).sum())
            basis[at + 1] = raised / norms[at]
        return cls(centre, constant, shifts, norms)

    def at(self, x: Floats) -> Floats:
        """Their values, a row for each degree."""
        x = x - self.centre
        values = np.full((len(self.shifts) + 1, len(x)), self.constant)
        for at, (shift, norm) in enumerate(zip(self.shifts, self.norms, strict=True)):
            before = self.norms[at - 1] * values[at - 1] if at else 0
            values[at + 1] = ((x - shift) * values[at] - before) / norm
        return values[1:]


def orthonormal_polynomials(count: int) -> Floats:
    """R's ``contr.poly``: equally spaced levels x degrees."""
    # On equally spaced points the recurrence's coefficients are known, and its values are the
    # eigenvectors of their tridiagonal matrix (Golub and Welsch, 1969), stable at any degree.
    degree = np.arange(1.0, count)
    norms = degree / 2 * np.sqrt((count**2 - degree**2) / (4 * degree**2 - 1))
    vectors = np.linalg.eigh(np.diag(norms, -1)).eigenvectors
    return np.asarray((vectors * np.sign(vectors[0]))[1:].T)
