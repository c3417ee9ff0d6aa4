"""How good the fitted mixtures are: on problems with a known answer, and on public tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture

from mixture_support import Array, Bench, make_problem, show

MARGIN = 0.005  # Nats per row below EM from the truth.


def success(bench: Bench) -> None:
    cases = [(0.05, False), (0.1, False), (0.2, False), (0.05, True), (0.1, True)]
    for noise, spherical in cases:
        ours = theirs = 0
        for seed in bench.seeds:
            problem = make_problem((8000, 100, 20), noise, seed, spherical)
            rows = problem.rows
            truth = GaussianMixture(20, covariance_type="diag", init_params="random_from_data")
            truth.set_params(weights_init=problem.weights, means_init=problem.means)
            truth.set_params(precisions_init=1 / problem.variances, tol=1e-5, max_iter=300)
            needed = truth.fit(rows).score(rows) - MARGIN
            report = bench.fit(bench.save(rows), "-k 20 --covariance diag")
            ours += report["log_likelihood"] / len(rows) > needed
            plain = GaussianMixture(20, covariance_type="diag", random_state=seed)
            theirs += plain.fit(rows).score(rows) > needed
        show(
            f"success, {'spherical' if spherical else 'diagonal'} {noise}",
            f"{ours}/{len(bench.seeds)} (scikit-learn's defaults: {theirs})",
        )


def public_tables(folder: Path) -> dict[str, tuple[Array, Array | None]]:
    """The measurements of each, and its classes if it has any."""
    iris = pd.read_csv(folder / "iris.csv")
    penguins = pd.read_csv(folder / "penguins.csv").dropna(subset="body_mass_g")
    cells = pd.read_csv(folder / "DLBCL.csv").to_numpy(float)
    wine = np.loadtxt(folder / "wine.data", delimiter=",")
    return {
        "faithful": (pd.read_csv(folder / "faithful.csv").to_numpy(float)[:, 1:], None),
        "galaxies": (pd.read_csv(folder / "galaxies.csv").to_numpy(float)[:, 1:], None),
        "iris": (iris.iloc[:, 1:5].to_numpy(float), iris.iloc[:, 5].to_numpy()),
        "penguins": (penguins.iloc[:, 2:6].to_numpy(float), penguins.iloc[:, 0].to_numpy()),
        "DLBCL": (cells[:, :3], cells[:, 3]),
        "wine": (wine[:, 1:], wine[:, 0]),
        "winequality": (pd.read_csv(folder / "winequality-red.csv", sep=";").to_numpy(), None),
        "thyroid": (np.load(folder / "thyroid.npz")["X"], None),
        "cardio": (np.load(folder / "cardio.npz")["X"], None),
    }


def likelihood(bench: Bench) -> None:
    """On standardised columns, where scikit-learn's regulariser has the same units as Polyad's."""
    assert bench.tables is not None
    for name, (rows, _) in public_tables(bench.tables).items():
        standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        leads = {}
        for covariance in ("full", "tied", "diag", "spherical"):
            for count in (2, 3, 5):
                flags = f"-k {count} --covariance {covariance} --regularization 1e-6"
                ours = bench.fit(bench.save(standard), flags)["log_likelihood"] / len(rows)
                peer = GaussianMixture(
                    count, covariance_type=covariance, n_init=10, random_state=bench.seeds[0]
                )
                leads[f"{count} {covariance}"] = ours - peer.fit(standard).score(standard)
        behind = [f"{case}: {lead:.4f}" for case, lead in leads.items() if lead < -1e-6]
        result = f"behind in {len(behind)} of {len(leads)} {' '.join(behind)}"
        show(f"likelihood against the best of ten, {name}", result)


def clusters(bench: Bench) -> None:
    assert bench.tables is not None
    tables = public_tables(bench.tables) | {"digits": load_digits(return_X_y=True)}
    for name, count in [("iris", 3), ("penguins", 3), ("DLBCL", 2), ("wine", 3), ("digits", 10)]:
        rows, classes = tables[name]
        table = bench.save(rows)
        bench.fit(table, f"-k {count} --covariance full")
        score = adjusted_rand_score(classes, bench.predict(table)["cluster"].astype(int))
        show(f"ARI, {name}, {count} full components", f"{score:.3f}")


def anomalies(bench: Bench) -> None:
    assert bench.tables is not None
    for name in ("thyroid", "cardio"):
        arrays = np.load(bench.tables / f"{name}.npz")
        rows, is_anomaly = arrays["X"], arrays["y"]
        scores = []
        for seed in bench.seeds[:5]:
            normal = np.random.default_rng(seed).permutation(np.flatnonzero(is_anomaly == 0))
            is_fitted = np.isin(np.arange(len(rows)), normal[: len(normal) // 2])
            bench.fit(bench.save(rows[is_fitted]))
            log_densities = bench.predict(bench.save(rows[~is_fitted]))["log_density"]
            scores.append(roc_auc_score(is_anomaly[~is_fitted], -log_densities))
        result = f"{np.mean(scores):.3f} (lowest of {len(scores)} halves: {min(scores):.3f})"
        show(f"anomaly AUC, {name}", result)
