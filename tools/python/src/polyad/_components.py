"""A fitted mixture's parameters, and the clusters that they add up to."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c_api
from ._calls import Job, call
from ._handles import ModelHandle

Floats = NDArray[np.float64]

# Rows times parameters. Less work than this is over before anyone could press Ctrl-C.
_SHORT_WORK = 2e7


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Writing to a model's numbers would not change the model, so it is refused."""
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Components:
    """The mixture as its file has it, with k components in n columns."""

    weights: Floats  # [k]
    means: Floats  # [k, n], of the transformed columns.
    covariances: Floats  # In scikit-learn's shape for their type. For "factor", the diagonals.
    covariance_type: str
    clusters: NDArray[np.int32]  # [k]: the cluster of each, or -1 for the background.
    degrees_of_freedom: float  # Of Student's t, or infinity.
    loadings: Floats | None  # [k, rank, n]
    transforms: Floats | None  # [n, 3]: each column's origin, width and reach.

    def mean(self, j: int) -> Floats:
        """Component j's mean in the data's own units."""
        return self._moments[j][0].copy()

    def covariance(self, j: int) -> Floats:
        """Its covariance [n, n]. Transformed columns keep their correlations."""
        scale = self._stored_covariance(j)
        matrix = scale if np.ndim(scale) == 2 else scale * np.eye(self.means.shape[1])
        if self.loadings is not None:
            matrix = matrix + self.loadings[j].T @ self.loadings[j]
        stretch = self._moments[j][1]
        return np.asarray(matrix * np.outer(stretch, stretch))

    def _stored_covariance(self, j: int) -> Any:
        """A matrix, its diagonal, or one number."""
        return self.covariances if self.covariance_type == "tied" else self.covariances[j]

    @cached_property
    def _moments(self) -> list[tuple[Floats, Floats]]:
        return [self._moments_of(j) for j in range(len(self.weights))]

    def _moments_of(self, j: int) -> tuple[Floats, Floats]:
        """The means, and the ratios of the true deviations to those that are stored."""
        means = self.means[j].copy()
        stretch = np.full_like(means, (1 - 2 / self.degrees_of_freedom) ** -0.5)
        if self.transforms is None:
            return means, stretch
        scale = self._stored_covariance(j)
        variances = np.diag(scale) if np.ndim(scale) == 2 else np.broadcast_to(scale, means.shape)
        if self.loadings is not None:
            variances = variances + np.square(self.loadings[j]).sum(0)
        points, weights = _quadrature(self.degrees_of_freedom)
        for c in np.flatnonzero(self.transforms[:, 1]):
            origin, width, reach = self.transforms[c]
            level = (means[c] + np.sqrt(variances[c]) * points - origin) / width
            inside = np.clip(level, 0, np.arcsinh(reach))
            values = origin + width * (np.sinh(inside) + (level - inside) * np.cosh(inside))
            means[c] = weights @ values
            stretch[c] = np.sqrt(weights @ np.square(values - means[c]) / variances[c])
        return means, stretch


def _quadrature(degrees: float) -> tuple[Floats, Floats]:
    """Points and weights for means under Student's t. They spread out to follow its tails."""
    points = np.sinh(np.linspace(-16, 16, 1601))
    squares = np.square(points)
    fall = squares if np.isinf(degrees) else (degrees + 1) * np.log1p(squares / degrees)
    weights = np.exp(-fall / 2) * np.sqrt(1 + squares)
    return points, weights / weights.sum()


class MixtureHandle(ModelHandle):
    kind = "mixture"
    info_type = _c_api.MixtureInfo

    def run(self, name: str, rows: int, *arguments: object) -> None:
        """Calls one of the C API's functions, which works on so many rows."""
        if rows * self.info.free_parameters < _SHORT_WORK:
            call(self.function(name), self, *arguments)
        else:
            Job().run(self.function(name), self, *arguments)

    @cached_property
    def names(self) -> list[str] | None:
        names = self.info.column_names
        return [name.decode() for name in names[: self.info.columns]] if names else None

    def record(self, key: str) -> Any:
        """An entry of the file's metadata that holds JSON, or None."""
        return json.loads(self._metadata.get(key, "null"))

    @cached_property
    def _metadata(self) -> Any:
        file = self.to_bytes()
        return json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])["__metadata__"]

    @cached_property
    def named_type(self) -> str:
        """The covariance type that its fit was asked for, or "auto"."""
        asked = (self.record("settings") or {}).get("covariance")
        return asked if asked in _c_api.COVARIANCES else "auto"

    @cached_property
    def components(self) -> Components:
        info = self.info
        k, n, kind = info.components, info.columns, _c_api.COVARIANCES[info.covariance]
        shape = {"full": (k, n, n), "tied": (n, n), "spherical": (k,)}.get(kind, (k, n))

        def copied(pointer: Any, *shape: int) -> NDArray[Any]:
            return frozen(np.ctypeslib.as_array(pointer, shape).copy())

        return Components(
            weights=copied(info.weights, k),
            means=copied(info.means, k, n),
            covariances=copied(info.covariances, *shape),
            covariance_type=kind,
            clusters=copied(info.component_clusters, k),
            degrees_of_freedom=info.degrees_of_freedom,
            loadings=copied(info.loadings, k, info.rank, n) if info.loadings else None,
            transforms=copied(info.transforms, n, 3) if info.transforms else None,
        )

    @cached_property
    def _members(self) -> Floats:
        """[clusters, components]: each component's weight, in its own cluster's row."""
        is_member = self.components.clusters == np.arange(self.info.clusters)[:, None]
        return np.asarray(is_member * self.components.weights)

    @cached_property
    def cluster_weights(self) -> Floats:
        return frozen(self._members.sum(1) / self._members.sum())

    @cached_property
    def cluster_means(self) -> Floats:
        means = [self.components.mean(j) for j in range(self.info.components)]
        return frozen((self._members / self._members.sum(1, keepdims=True)) @ means)

    @cached_property
    def cluster_covariances(self) -> Floats:
        """In the shape of the type that was named, or else [clusters, n, n]."""
        parts = self.components
        if self.named_type not in ("auto", "factor"):
            return parts.covariances
        result = np.zeros((self.info.clusters, self.info.columns, self.info.columns))
        for cluster, j in zip(*np.nonzero(self._members), strict=True):
            share = parts.weights[j] / self._members[cluster].sum()
            offset = parts.mean(j) - self.cluster_means[cluster]
            result[cluster] += share * (parts.covariance(j) + np.outer(offset, offset))
        return frozen(result)

    @property
    def has_matrices(self) -> bool:
        return self.named_type not in ("diag", "spherical")

    @cached_property
    def precision_roots(self) -> Floats:
        """As scikit-learn's: upper triangular, and each times its transpose is a precision."""
        if not self.has_matrices:
            return frozen(self.cluster_covariances**-0.5)
        inverse = np.linalg.inv(np.linalg.cholesky(self.cluster_covariances))
        return frozen(np.triu(np.swapaxes(inverse, -1, -2)))
