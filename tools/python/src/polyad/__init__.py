"""Gaussian mixtures, VAEs that draw missing combinations, and CP and Tucker decompositions."""

from typing import TYPE_CHECKING

from ._calls import PolyadWarning, release_memory, set_threads, version
from .decompose import CpDecomposition, TuckerDecomposition, cp_decompose, tucker_decompose
from .vae import Vae

__version__ = version()
__all__ = [
    "ConvergenceWarning",
    "CpDecomposition",
    "GaussianMixture",
    "NotFittedError",
    "PolyadWarning",
    "TuckerDecomposition",
    "Vae",
    "cp_decompose",
    "release_memory",
    "set_threads",
    "tucker_decompose",
]

if TYPE_CHECKING:
    from ._estimator import ConvergenceWarning, NotFittedError
    from .mixture import GaussianMixture
else:
    # These build on scikit-learn if that is installed, which takes a second to import.
    def __getattr__(name: str) -> type:
        if name not in __all__:
            raise AttributeError(f"module 'polyad' has no attribute {name!r}")
        from . import mixture

        return getattr(mixture, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
