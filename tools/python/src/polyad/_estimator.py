"""scikit-learn's base classes if it is installed, and else the little that stands in for them."""

import inspect
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

__all__ = ["ConvergenceWarning", "Estimator", "NotFittedError"]

Self = TypeVar("Self", bound="Estimator")

if TYPE_CHECKING or find_spec("sklearn") is None:

    class NotFittedError(ValueError, AttributeError):
        """The estimator was used before its fit."""

    class ConvergenceWarning(UserWarning):
        """The fit ended before it had converged."""

    class Estimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

        def set_params(self: Self, **params: object) -> Self:
            for name in params.keys() - self.get_params().keys():
                raise ValueError(f"{type(self).__name__} has no parameter {name!r}")
            vars(self).update(params)
            return self

        def __repr__(self) -> str:
            defaults = type(self)().get_params()
            given = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k])
            return f"{type(self).__name__}({', '.join(given)})"

else:
    from sklearn.base import BaseEstimator, DensityMixin
    from sklearn.exceptions import ConvergenceWarning, NotFittedError

    class Estimator(DensityMixin, BaseEstimator):
        def __sklearn_tags__(self) -> Any:
            tags = super().__sklearn_tags__()
            tags.input_tags.allow_nan = True
            return tags

        # scikit-learn before 1.6 asks this instead.
        def _more_tags(self) -> dict[str, bool]:
            return {"allow_nan": True}
