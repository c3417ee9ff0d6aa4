"""Fits a mixture from Python, finds an outlier, and fills a missing cell."""

import numpy as np
import polyad

rng = np.random.default_rng(0)
centres = np.array([[0, 0], [10, 5], [20, 10]])
rows = np.repeat(centres, 200, axis=0) + rng.normal(size=(600, 2))

mixture = polyad.GaussianMixture(random_state=0).fit(rows)
flags = mixture.is_anomaly([[10, 5], [10, -5]])
filled = mixture.impute([[20, np.nan]])

print(
    f"chose {mixture.n_components_} clusters; anomalies: {flags}; filled: {filled.round(1)}"
)
if (
    mixture.n_components_ != 3
    or flags.tolist() != [False, True]
    or abs(filled[0, 1] - 10) > 0.5
):
    raise SystemExit("that is wrong")
