"""Gaussian mixtures, with scikit-learn's interface."""

from __future__ import annotations

import math
from ctypes import c_size_t
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c_api
from ._arguments import (
    FilePath,
    Seed,
    address,
    c_array,
    c_texts,
    not_negative,
    numbers_of,
    positive_or_auto,
    seed_of,
    whole,
    whole_or_auto,
)
from ._c_api import library
from ._calls import Job, PolyadWarning, Progress, call, warn
from ._components import Components, Floats, MixtureHandle
from ._estimator import ConvergenceWarning, Estimator, NotFittedError
from ._tables import filled_like, is_pandas, labelled_like, named_columns, rows_of

_COVARIANCES = {name: number for number, name in enumerate(_c_api.COVARIANCES)}
_METHODS = {"auto": 0, "moments": 1, "kmeans": 2, "k-means++": 2}


def _choice(value: object, choices: dict[str, int], name: str) -> int:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def _amount(value: float, name: str) -> float:
    """The C API takes 0 for its default, and so has another number for an actual 0."""
    return not_negative(value, name) or _c_api.NONE


def _weights_of(sample_weight: ArrayLike, count: int) -> Floats:
    weights = numbers_of(sample_weight, "sample_weight")
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {count} rows")
    return np.ascontiguousarray(np.broadcast_to(weights, count), np.float64)


class GaussianMixture(Estimator):
    """A mixture for clusters, densities, anomalies and missing cells.

    By default a fit chooses the count, the covariance type, heavy tails, transforms of skewed
    columns, and which components make up a cluster. It is a plain Gaussian mixture, as in
    scikit-learn, if `init_params` or a `covariance_type` other than "factor" is given.

    X is an array or a data frame, in which NaN marks a missing cell. A frame's columns are matched
    by name.

    Parameters
    ----------
    n_components : how many clusters, or "auto".
    covariance_type : "full", "tied", "diag", "spherical", "factor" or "auto".
    tol : EM stops when it has less than this left to gain, in nats per row.
    reg_covar : no variance falls below this. Each column also gets a floor that suits it.
    max_iter : the most iterations of one run of EM.
    n_init : how often the whole search runs.
    init_params : "auto" tries many starts and moves. "kmeans" and "moments" run EM from one start.
    random_state : a seed, a NumPy generator, or None for NumPy's global one.
    warm_start : whether a later fit runs EM from the last result, in place of a search.
    verbose : True prints the progress, and a function of (stage, done, total) is given it.
    max_components : the most to try, if the count is chosen.
    rank : of factor covariances, or "auto".
    anomaly_share : the share of new, normal rows that count as anomalies.
    time_limit : after so many seconds, the fit finishes with the best mixture so far.
    """

    feature_names_in_: NDArray[np.object_]

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        covariance_type: str = "auto",
        tol: float | None = None,
        reg_covar: float = 0,
        max_iter: int = 2000,
        n_init: int = 1,
        init_params: str = "auto",
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: int | Progress = 0,
        max_components: int | None = None,
        rank: int | Literal["auto"] = "auto",
        anomaly_share: float = 0.01,
        time_limit: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.max_components = max_components
        self.rank = rank
        self.anomaly_share = anomaly_share
        self.time_limit = time_limit

    # ---- Fitting, saving and loading

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> GaussianMixture:
        """A fit that fails or is interrupted leaves the earlier one in place."""
        options = self._options()
        start = vars(self).get("_handle") if self.warm_start else None
        if start is None:
            rows, names = rows_of(X), list(named_columns(X) or ())
        else:
            rows, names, options.start = self._rows(X), start.names, start.pointer
        if rows.shape[1] == 0:
            raise ValueError(
                f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
            )
        if names:
            options.column_names = c_texts(names)
        if sample_weight is not None:
            weights = _weights_of(sample_weight, len(rows))
            options.row_weights = address(weights)

        job = Job(self.verbose if callable(self.verbose) else bool(self.verbose))
        options.progress = job.callback
        handle, report = MixtureHandle(), _c_api.FitReport()
        job.run(library.polyad_mixture_fit_array, c_array(rows), options, handle.pointer, report)
        self._adopt(handle)
        self.n_iter_: int = report.em_iterations
        for note in report.notes.decode().splitlines():
            warn(note, ConvergenceWarning if "not converged" in note else PolyadWarning)
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.intp]:
        return self.fit(X, y, sample_weight).predict(X)

    def save(self, path: FilePath) -> None:
        """Writes the file that `polyad gmm` reads."""
        self._model.save(path)

    @classmethod
    def load(cls, path: FilePath) -> GaussianMixture:
        """Opens a file that `polyad gmm fit` or `save` wrote."""
        handle = MixtureHandle.load(path)
        mixture = cls(
            handle.info.clusters,
            covariance_type=handle.named_type,
            anomaly_share=handle.info.anomaly_share,
        )
        mixture._adopt(handle)
        return mixture

    def _options(self) -> _c_api.FitOptions:
        return _c_api.FitOptions(
            components=whole_or_auto(self.n_components, "n_components"),
            most_components=whole_or_auto(self.max_components, "max_components"),
            covariance=_choice(self.covariance_type, _COVARIANCES, "covariance_type"),
            method=_choice(self.init_params, _METHODS, "init_params"),
            restarts=whole(self.n_init, "n_init"),
            iterations=whole(self.max_iter, "max_iter"),
            seed=seed_of(self.random_state, "random_state"),
            tolerance=0 if self.tol is None else _amount(self.tol, "tol"),
            least_variance=not_negative(self.reg_covar, "reg_covar"),
            anomaly_share=_amount(self.anomaly_share, "anomaly_share"),
            rank=whole_or_auto(self.rank, "rank"),
            time_limit=positive_or_auto(self.time_limit, "time_limit"),
        )

    def _adopt(self, handle: MixtureHandle) -> None:
        self._handle = handle
        self.n_features_in_: int = handle.info.columns
        vars(self).pop("feature_names_in_", None)
        if handle.names is not None:
            self.feature_names_in_ = np.array(handle.names, dtype=object)

    # ---- Scoring

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """Each row's most probable cluster. They count from 0, the largest first."""
        return self._score(X, "clusters", np.int32).astype(np.intp)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """[rows, clusters]"""
        return self._score(X, "probabilities", np.float64)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density of the cells that each row has."""
        return self._score(X, "log_densities", np.float64)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The mean log density."""
        densities = self.score_samples(X)
        weights = _weights_of(1 if sample_weight is None else sample_weight, len(densities))
        if not (np.all(weights >= 0) and weights.sum() > 0):
            raise ValueError("a score needs a row with a weight, and no weight below zero")
        return float(np.average(densities, weights=weights))

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion. Lower is better."""
        densities = self.score_samples(X)
        return -2 * float(densities.sum()) + self._n_parameters() * math.log(len(densities) or 1)

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * float(self.score_samples(X).sum()) + 2 * self._n_parameters()

    def anomaly_scores(self, X: ArrayLike) -> Floats:
        """Higher is stranger. Rows with missing cells can be compared with whole ones."""
        return self._score(X, "anomaly_scores", np.float64)

    def tail_probabilities(self, X: ArrayLike) -> Floats:
        """The share of new, normal rows that are as strange. NaN if `anomaly_share` was 0."""
        return self._score(X, "tail_probabilities", np.float64)

    def is_anomaly(self, X: ArrayLike) -> NDArray[np.bool_]:
        """True below a tail probability of `anomaly_share`, or in a component of a few rows."""
        return self._score(X, "anomalies", np.int32).astype(bool)

    def explain(self, X: ArrayLike) -> list[list[int | str]]:
        """For each anomaly, up to five columns that make it strange. Other rows get none."""
        rows, model = self._rows(X), self._model
        result: list[list[int | str]] = [[] for _ in rows]
        strange, found = (c_size_t * 5)(), c_size_t()
        explain = library.polyad_mixture_explain
        for index in np.flatnonzero(self.is_anomaly(rows)):
            row = rows[index].astype(np.float64)
            call(explain, model, address(row), len(row), strange, len(strange), found)
            result[index] = [model.names[c] if model.names else c for c in strange[: found.value]]
        return result

    def _score(self, X: ArrayLike, field: str, dtype: type) -> NDArray[Any]:
        # The model is read once, since a fit on another thread may change the count of clusters.
        rows, model = self._rows(X), self._model
        shape = (len(rows), model.info.clusters) if field == "probabilities" else len(rows)
        result: NDArray[Any] = np.empty(shape, dtype)
        scores = _c_api.Scores()
        setattr(scores, field, address(result))
        if rows.dtype.char == "d" and rows.flags.c_contiguous:
            # Describing an array to C would take longer than scoring a row.
            model.run("score", len(rows), address(rows), *rows.shape, scores)
        else:
            model.run("score_array", len(rows), c_array(rows), scores)
        return result

    # ---- Drawing and filling

    def sample(self, n_samples: int = 1) -> tuple[Floats, NDArray[np.intp]]:
        """New rows, and the cluster of each, which is -1 for the background of noise."""
        shape = (whole(n_samples, "n_samples"), self._model.info.columns)
        rows, clusters = np.empty(shape), np.empty(n_samples, np.int32)
        seed = seed_of(self.random_state, "random_state")
        self._model.run("sample", n_samples, *shape, seed, address(rows), address(clusters))
        return rows, clusters.astype(np.intp)

    @overload
    def impute(self, X: ArrayLike, *, return_std: Literal[False] = False) -> Any: ...
    @overload
    def impute(self, X: ArrayLike, *, return_std: Literal[True]) -> tuple[Any, Any]: ...
    def impute(self, X: ArrayLike, *, return_std: bool = False) -> Any:
        """A copy with each missing cell at its mean, given the rest of its row.

        A pandas frame gives a frame, with any of the mixture's columns that it lacked.
        `return_std` adds the cells' standard deviations, which are 0 where X had a value.
        """
        rows = self._rows_to_fill(X)
        deviations = np.empty_like(rows) if return_std else None
        room = None if deviations is None else address(deviations)
        self._model.run("impute", len(rows), address(rows), *rows.shape, room)
        filled = filled_like(X, rows, self._model.names)
        if deviations is None:
            return filled
        return filled, labelled_like(X, deviations, self._model.names)

    def draw_missing(self, X: ArrayLike, random_state: Seed = None) -> Any:
        """As `impute`, but with a random draw for each row, as multiple imputation needs."""
        rows, seed = self._rows_to_fill(X), seed_of(random_state, "random_state")
        self._model.run("draw_missing", len(rows), address(rows), *rows.shape, seed)
        return filled_like(X, rows, self._model.names)

    def _rows_to_fill(self, X: Any) -> Floats:
        keys, wanted = named_columns(X), self._model.names
        if keys and wanted and is_pandas(X) and keys.keys() & wanted:
            X = X.reindex(columns=[keys.get(name, name) for name in wanted]).set_axis(
                wanted, axis=1
            )
        return np.array(self._rows(X), np.float64, order="C")

    # ---- What the fit found. The first five describe clusters, in the data's own units.

    @property
    def weights_(self) -> Floats:
        return self._model.cluster_weights

    @property
    def means_(self) -> Floats:
        return self._model.cluster_means

    @property
    def covariances_(self) -> Floats:
        """As in scikit-learn if a plain `covariance_type` was named, else [clusters, n, n]."""
        return self._model.cluster_covariances

    @property
    def precisions_cholesky_(self) -> Floats:
        return self._model.precision_roots

    @property
    def precisions_(self) -> Floats:
        roots = self.precisions_cholesky_
        return roots @ np.swapaxes(roots, -1, -2) if self._model.has_matrices else roots * roots

    @property
    def n_components_(self) -> int:
        """How many clusters there are."""
        return int(self._model.info.clusters)

    @property
    def covariance_type_(self) -> str:
        """That of the components."""
        return self.components_.covariance_type

    @property
    def components_(self) -> Components:
        """The model itself. A cluster may have several components, and they may not be Gaussian."""
        return self._model.components

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """The types and counts that were compared, each with its BIC."""
        return list(self._model.record("candidates") or [])

    @property
    def converged_(self) -> bool:
        return bool(self._fit_record("converged"))

    @property
    def lower_bound_(self) -> float:
        """The mean log density of the fitted rows."""
        return float(self._fit_record("log_likelihood") / self._fit_record("weight"))

    # ---- Shared steps

    @property
    def _model(self) -> MixtureHandle:
        try:
            return self._handle
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call 'fit' first.") from None

    def _n_parameters(self) -> int:
        return int(self._model.info.free_parameters)

    def _fit_record(self, key: str) -> Any:
        if (value := (self._model.record("fit") or {}).get(key)) is None:
            raise AttributeError(f"the model's file does not record its fit's {key!r}")
        return value

    def _rows(self, X: Any) -> NDArray[Any]:
        """X's rows, in the order of the mixture's columns."""
        rows = rows_of(X, self._model.names)
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return rows
