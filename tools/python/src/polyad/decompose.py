"""CP and Tucker decompositions of arrays. NaN marks a missing cell."""

from collections.abc import Iterator, Sequence
from ctypes import c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c_api
from ._arguments import address, c_array, not_negative, numbers_of, positive_or_auto, seed_of, whole
from ._c_api import library
from ._calls import Job, Progress

Reals = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class CpDecomposition:
    """A sum of outer products. It unpacks as `weights, factors`."""

    weights: Reals  # [rank], the largest in size first.
    factors: list[Reals]  # For each axis [extent, rank], with columns of length 1.
    error: float  # |x - its reconstruction| / |x|, over the cells that are not missing.
    iterations: int
    converged: bool

    def __iter__(self) -> Iterator[Any]:
        return iter((self.weights, self.factors))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def reconstruct(self) -> Reals:
        """The whole tensor, with its missing cells filled in."""
        terms = self.weights
        for factor in self.factors[:-1]:
            terms = terms[..., None, :] * factor
        return terms @ self.factors[-1].T


@dataclass(frozen=True, eq=False)
class TuckerDecomposition:
    """A core that is multiplied by a factor along each axis. It unpacks as `core, factors`."""

    core: Reals  # Its shape is the ranks.
    factors: list[Reals]  # For each axis [extent, its rank], with orthonormal columns.
    error: float
    iterations: int
    converged: bool

    def __iter__(self) -> Iterator[Any]:
        return iter((self.core, self.factors))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def reconstruct(self) -> Reals:
        """The whole tensor, with its missing cells filled in."""
        tensor = self.core
        for factor in self.factors:
            tensor = np.tensordot(tensor, factor, (0, 1))  # The axes come round in turn.
        return tensor


def cp_decompose(
    x: ArrayLike,
    rank: int,
    *,
    non_negative: bool = False,
    symmetric: bool = False,
    ridge: float = 0,
    iterations: int = 2000,
    tolerance: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> CpDecomposition:
    """By alternating least squares. The results are float32 if x is, and else float64.

    `symmetric` gives equal factors, for a tensor that no order of its axes changes. A `ridge` of
    about 1e-4 stops terms from growing huge and cancelling each other.
    """
    tensor, rank, job = _tensor_of(x), whole(rank, "rank"), Job(progress)
    options = _options(iterations, tolerance, job)
    options.seed, options.ridge = seed_of(seed), not_negative(ridge, "ridge")
    options.non_negative, options.symmetric = bool(non_negative), bool(symmetric)
    weights, report = np.empty(rank, tensor.dtype), _c_api.DecomposeReport()
    factors, places = _new_factors(tensor, [rank] * tensor.ndim)
    decompose = library.polyad_cp_decompose
    job.run(decompose, c_array(tensor), rank, options, address(weights), places, report)
    return CpDecomposition(
        weights, factors, report.error, report.iterations, bool(report.converged)
    )


def tucker_decompose(
    x: ArrayLike,
    ranks: int | Sequence[int],
    *,
    iterations: int = 2000,
    tolerance: float | None = None,
    progress: Progress = False,
) -> TuckerDecomposition:
    """By higher-order orthogonal iteration, with one rank for each axis, or one for all."""
    tensor = _tensor_of(x)
    given = np.full(tensor.ndim, ranks) if np.ndim(ranks) == 0 else np.asarray(ranks)
    if given.shape != (tensor.ndim,):
        raise ValueError(f"the shape {tensor.shape} needs {tensor.ndim} ranks, not {ranks}")
    sides = [
        whole(rank, f"the rank of axis {axis}", most=tensor.shape[axis])
        for axis, rank in enumerate(given.tolist())
    ]
    job = Job(progress)
    options, shape = _options(iterations, tolerance, job), (c_size_t * len(sides))(*sides)
    core, report = np.empty(sides, tensor.dtype), _c_api.DecomposeReport()
    factors, places = _new_factors(tensor, sides)
    decompose = library.polyad_tucker_decompose
    job.run(decompose, c_array(tensor), shape, options, address(core), places, report)
    return TuckerDecomposition(
        core, factors, report.error, report.iterations, bool(report.converged)
    )


def _tensor_of(x: ArrayLike) -> Reals:
    values = numbers_of(x, "x")
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    return np.ascontiguousarray(values, dtype)


def _options(iterations: int, tolerance: float | None, job: Job) -> _c_api.DecomposeOptions:
    return _c_api.DecomposeOptions(
        iterations=whole(iterations, "iterations"),
        tolerance=positive_or_auto(tolerance, "tolerance"),
        progress=job.callback,
    )


def _new_factors(tensor: Reals, ranks: list[int]) -> tuple[list[Reals], object]:
    """Room for the factors, and a C array of their addresses."""
    factors = [np.empty(shape, tensor.dtype) for shape in zip(tensor.shape, ranks, strict=True)]
    return factors, (c_void_p * len(factors))(*map(address, factors))
