"""Calling the C API from Python with ctypes: fits a mixture, and finds an outlier.

python3 ctypes_mixture.py [path/to/libpolyad.so]
"""

import ctypes
import random
import sys
from ctypes import POINTER, byref, c_double, c_int32, c_size_t, c_void_p, sizeof


# A struct may stop after the last field that it needs, because `size` tells the library so.
class FitOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("components", c_size_t),
        ("most_components", c_size_t),
    )


class MixtureInfo(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("components", c_size_t))


class Scores(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("log_densities", POINTER(c_double)),
        ("probabilities", POINTER(c_double)),
        ("clusters", POINTER(c_int32)),
        ("anomalies", POINTER(c_int32)),
    )


polyad = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libpolyad.so.0")
polyad.polyad_last_error.restype = ctypes.c_char_p
polyad.polyad_mixture_free.restype = None


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(polyad.polyad_last_error().decode())


def matrix(rows: list[tuple[float, float]]) -> tuple[object, c_size_t, c_size_t]:
    """The three arguments that describe rows: their values, their count and their columns."""
    values = [value for row in rows for value in row]
    return (c_double * len(values))(*values), c_size_t(len(rows)), c_size_t(2)


random.seed(0)
centres = [(0.0, 0.0), (8.0, 0.0), (0.0, 8.0)]
points = [(random.gauss(x, 1), random.gauss(y, 1)) for x, y in centres * 200]

model = c_void_p()
options = FitOptions(size=sizeof(FitOptions), most_components=6)
check(polyad.polyad_mixture_fit(*matrix(points), byref(options), byref(model), None))
info = MixtureInfo(size=sizeof(MixtureInfo))
check(polyad.polyad_mixture_get_info(model, byref(info)))
print(f"BIC chose {info.components} components")

queries = [*centres, (20.0, 20.0)]
clusters, anomalies = (c_int32 * len(queries))(), (c_int32 * len(queries))()
scores = Scores(size=sizeof(Scores), clusters=clusters, anomalies=anomalies)
check(polyad.polyad_mixture_score(model, *matrix(queries), byref(scores)))
polyad.polyad_mixture_free(model)

for query, cluster, is_anomaly in zip(queries, clusters, anomalies, strict=True):
    print(query, "is an anomaly" if is_anomaly else f"is in cluster {cluster}")
assert sorted(clusters[:3]) == [0, 1, 2]
assert list(anomalies) == [0, 0, 0, 1]
