"""The declarations of polyad.h, for ctypes. That header explains them."""

from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
    sizeof,
)
from pathlib import Path
from typing import Any, ClassVar

BAD_INPUT, OUT_OF_MEMORY = 2, 3
ANY_VALUE = -1
NONE = -1.0
COVARIANCES = ("auto", "full", "tied", "diag", "spherical", "factor")

ProgressCallback = CFUNCTYPE(c_int, c_void_p, c_char_p, c_int64, c_int64)
Strings = POINTER(c_char_p)


def _all(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Sized(Structure):
    """A struct that begins with its own size."""

    _fields_: ClassVar[Any] = [("size", c_size_t)]

    def __init__(self, **fields: object) -> None:
        self.size = sizeof(self)
        if fields:
            super().__init__(**fields)


_PROGRESS = [("progress", ProgressCallback), ("context", c_void_p)]


class Array(Sized):
    _fields_ = [
        ("values", c_void_p),
        ("type", c_char_p),
        ("axes", c_size_t),
        ("shape", POINTER(c_size_t)),
        ("column_major", c_int64),
    ]


class Attribute(Structure):
    _fields_ = [("name", c_char_p), ("value_count", c_size_t), ("values", Strings)]


class VaeInfo(Sized):
    _fields_ = [
        *_all(c_size_t, "height width channels picture_bytes attribute_count"),
        ("attributes", POINTER(Attribute)),
        *_all(c_size_t, "latent typical_pictures"),
        ("finished", c_int64),
    ]


class PictureOptions(Sized):
    _fields_ = [
        ("column_count", c_size_t),
        ("columns", POINTER(Attribute)),
        ("cells", c_void_p),
        ("uses_every_column", c_int64),
        *_all(c_size_t, "height width white_level"),
        ("model", c_void_p),
    ]


class TrainOptions(Sized):
    _fields_ = [
        ("hold_out_count", c_size_t),
        ("hold_out", Strings),
        *_all(c_char_p, "effort prior"),
        *_all(c_size_t, "epochs batch latent width rank order"),
        *_all(c_double, "learning_rate beta"),
        ("seed", c_uint64),
        ("unlabelled", c_char_p),
        ("unlabelled_values", c_size_t),
        ("path", c_char_p),
        *_PROGRESS,
    ]


class Encoding(Sized):
    _fields_ = [*_all(c_void_p, "labels codes target pixels"), *_PROGRESS]


class FitOptions(Sized):
    _fields_ = [
        *_all(c_size_t, "components most_components"),
        *_all(c_int32, "covariance method restarts iterations"),
        ("seed", c_uint64),
        *_all(c_double, "tolerance regularization anomaly_share"),
        ("row_weights", c_void_p),
        ("column_names", Strings),
        *_PROGRESS,
        ("rank", c_size_t),
        ("time_limit", c_double),
        ("start", c_void_p),
        ("least_variance", c_double),
    ]


class FitReport(Sized):
    _fields_ = [
        *_all(c_double, "log_likelihood bic"),
        *_all(c_int64, "em_iterations converged"),
        ("notes", c_char_p),
    ]


class MixtureInfo(Sized):
    _fields_ = [
        *_all(c_size_t, "components columns"),
        ("covariance", c_int64),
        ("anomaly_threshold", c_double),
        *_all(POINTER(c_double), "weights means covariances"),
        ("column_names", Strings),
        *_all(c_double, "anomaly_weight anomaly_share"),
        ("clusters", c_size_t),
        ("component_clusters", POINTER(c_int32)),
        ("degrees_of_freedom", c_double),
        ("rank", c_size_t),
        *_all(POINTER(c_double), "loadings transforms"),
        ("free_parameters", c_size_t),
    ]


class Scores(Sized):
    _fields_ = [
        *_all(c_void_p, "log_densities probabilities clusters anomalies components"),
        *_all(c_void_p, "anomaly_scores tail_probabilities"),
    ]


class DecomposeOptions(Sized):
    _fields_ = [
        ("iterations", c_size_t),
        ("tolerance", c_double),
        *_PROGRESS,
        ("seed", c_uint64),
        ("ridge", c_double),
        *_all(c_int32, "non_negative symmetric"),
    ]


class DecomposeReport(Sized):
    _fields_ = [("error", c_double), *_all(c_int64, "iterations converged")]


# ctypes releases the GIL during each call into it.
library = CDLL(str(Path(__file__).with_name("libpolyad.so")))


def _declare(name: str, *arguments: type, result: type | None = c_int) -> None:
    function = getattr(library, "polyad_" + name)
    function.argtypes, function.restype = arguments, result


_handle = _memory = c_void_p
_new_handle, _array, _size = POINTER(c_void_p), POINTER(Array), c_size_t
_results = (POINTER(DecomposeOptions), _memory, POINTER(c_void_p), POINTER(DecomposeReport))

_declare("last_error", result=c_char_p)
_declare("version", result=c_char_p)
_declare("set_stop_flag", POINTER(c_int), result=None)
_declare("set_threads", c_int)
_declare("release_cached_memory", result=None)
for _kind, _info in (("vae", VaeInfo), ("mixture", MixtureInfo)):
    _declare(_kind + "_load", c_char_p, _new_handle)
    _declare(_kind + "_load_memory", _memory, _size, _new_handle)
    _declare(_kind + "_save", _handle, c_char_p)
    _declare(_kind + "_save_memory", _handle, _memory, _size, POINTER(_size))
    _declare(_kind + "_get_info", _handle, POINTER(_info))
    _declare(_kind + "_free", _handle, result=None)
_declare("pictures_create", _array, POINTER(PictureOptions), _new_handle)
_declare("pictures_warnings", _handle, result=c_char_p)
_declare("pictures_free", _handle, result=None)
_declare("vae_train", _handle, POINTER(TrainOptions), _new_handle)
_declare("vae_get_combinations", _handle, _memory, _memory, _size)
_declare("vae_parse_combination", _handle, c_char_p, _memory, _size)
_declare(
    "vae_sample_each", _handle, _memory, _size, c_uint64, _memory, _size, ProgressCallback, _memory
)
_declare("vae_encode", _handle, _handle, POINTER(Encoding))
_declare("mixture_fit_array", _array, POINTER(FitOptions), _new_handle, POINTER(FitReport))
_declare("mixture_score", _handle, _memory, _size, _size, POINTER(Scores))
_declare("mixture_score_array", _handle, _array, POINTER(Scores))
_declare("mixture_explain", _handle, _memory, _size, _memory, _size, POINTER(_size))
_declare("mixture_impute", _handle, _memory, _size, _size, _memory)
_declare("mixture_draw_missing", _handle, _memory, _size, _size, c_uint64)
_declare("mixture_sample", _handle, _size, _size, c_uint64, _memory, _memory)
_declare("cp_decompose", _array, _size, *_results)
_declare("tucker_decompose", _array, POINTER(_size), *_results)
