"""How good the fitted mixtures are: on problems with a known answer, and on public tables."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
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
            strangeness = bench.predict(bench.save(rows[~is_fitted]))["anomaly_score"]
            scores.append(roc_auc_score(is_anomaly[~is_fitted], strangeness))
        result = f"{np.mean(scores):.3f} (lowest of {len(scores)} halves: {min(scores):.3f})"
        show(f"anomaly AUC, {name}", result)


def labelled_tables(bench: Bench, folder: str) -> list[tuple[Array, Array]]:
    """The rows and the labels of each table in a folder beside the other public tables."""
    assert bench.tables is not None
    files = [np.load(path) for path in sorted((bench.tables.parent / folder).glob("*.npz"))]
    return [(arrays["X"].astype(float), arrays["y"]) for arrays in files]


def default_clusters(bench: Bench) -> None:
    for name, is_given in ("chosen", False), ("given", True):
        scores = []
        for rows, classes in labelled_tables(bench, "clusters"):
            table = bench.save(rows)
            bench.fit(table, f"-k {len(set(classes))}" if is_given else "")
            scores.append(adjusted_rand_score(classes, bench.predict(table)["cluster"].astype(int)))
        show(f"mean ARI of a default fit, count {name}", f"{np.mean(scores):.3f}")


def default_anomalies(bench: Bench) -> None:
    dirty, clean, flagged = [], [], []
    for rows, is_anomaly in labelled_tables(bench, "anomalies"):
        table = bench.save(rows)
        bench.fit(table)
        dirty.append(roc_auc_score(is_anomaly, bench.predict(table)["anomaly_score"]))
        is_fitted = (is_anomaly == 0) & (
            np.random.default_rng(bench.seeds[0]).random(len(rows)) < 0.5
        )
        bench.fit(bench.save(rows[is_fitted]))
        found, truth = bench.predict(bench.save(rows[~is_fitted])), is_anomaly[~is_fitted]
        clean.append(roc_auc_score(truth, found["anomaly_score"]))
        flagged.append(found["anomaly"][truth == 0].mean())
    show("mean AUC, anomalies among the training rows", f"{np.mean(dirty):.3f}")
    show("mean AUC, clean training rows", f"{np.mean(clean):.3f}")
    show("new normal rows flagged", f"{np.mean(flagged):.1%} (at most {max(flagged):.1%})")


def imputation(bench: Bench) -> None:
    """The error of filled cells, in units of their columns' deviations, with a tenth missing."""
    wins = 0
    tables = labelled_tables(bench, "clusters")
    for rows, _ in tables:
        varying = rows[:, rows.std(axis=0) > 0]
        standard = (varying - varying.mean(axis=0)) / varying.std(axis=0)
        is_hidden = np.random.default_rng(bench.seeds[0]).random(standard.shape) < 0.1
        gappy = np.where(is_hidden, np.nan, standard)
        table, out = bench.save(gappy), bench.folder / "filled.npy"
        bench.fit(table)
        command = bench.command("impute", bench.folder / "model", table, "--out", out)
        subprocess.run(command, check=True, capture_output=True)
        peers = [peer.fit_transform(gappy) for peer in (IterativeImputer(), KNNImputer())]
        errors = [np.mean((filled - standard) ** 2) for filled in (np.load(out), *peers)]
        wins += errors[0] < min(errors[1:])
    show("imputation beats both of scikit-learn's", f"{wins} of {len(tables)} tables")
