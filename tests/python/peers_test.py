"""With scikit-learn and pandas, and with PyTorch if that is installed."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polyad import GaussianMixture, PolyadWarning, Vae
from sklearn import mixture as theirs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks


@pytest.mark.filterwarnings("ignore::polyad.PolyadWarning")
@parametrize_with_checks([GaussianMixture(), GaussianMixture(1, covariance_type="diag")])
def test_it_is_an_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_plain_fit_has_the_values_of_scikit_learn(rows, kind):
    settings = {"covariance_type": kind, "tol": 1e-10, "reg_covar": 0, "random_state": 0}
    ours = GaussianMixture(3, **settings).fit(rows)
    peer = theirs.GaussianMixture(3, means_init=ours.means_, **settings).fit(rows)
    for name in [
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bound_",
    ]:
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-4, err_msg=name)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        assert_allclose(getattr(ours, name)(rows), getattr(peer, name)(rows), atol=1e-3)


def test_a_search_over_a_pipeline_finds_the_count(rows):
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(covariance_type="tied"))
    grid = {"gaussianmixture__n_components": [1, 2, 3], "gaussianmixture__random_state": [0]}
    search = GridSearchCV(pipeline, grid, cv=KFold(3, shuffle=True, random_state=0), n_jobs=2)
    assert np.bincount(search.fit(rows).predict(rows)).tolist() == [300, 200, 100]


def test_a_frame_is_matched_by_its_names(rows, program, tmp_path):
    frame = pd.DataFrame(rows, columns=["größe", "b c", "d"], index=np.arange(600)[::-1])
    mixture = GaussianMixture(random_state=0).fit(frame)
    assert mixture.feature_names_in_.tolist() == ["größe", "b c", "d"]
    shuffled = frame[["d", "größe", "b c"]].assign(name="text")
    assert_array_equal(mixture.score_samples(shuffled), mixture.score_samples(rows))
    assert mixture.explain(frame[:1].assign(d=99)) == [["d"]]
    with pytest.raises(ValueError, match=r"lacks the mixture's columns \['d'\]"):
        mixture.predict(frame.drop(columns="d"))

    mixture.save(tmp_path / "m")
    shuffled.to_csv(tmp_path / "t.csv", index=False)
    program("gmm", "predict", tmp_path / "m", tmp_path / "t.csv", "--out", tmp_path / "out.csv")
    assert_array_equal(pd.read_csv(tmp_path / "out.csv").cluster, mixture.predict(rows))
    assert not hasattr(mixture.fit(rows), "feature_names_in_")


def test_a_frame_is_filled_as_a_frame(rows):
    frame = pd.DataFrame({"a": rows[:, 0], "b": rows[:, 1], "c": rows[:, 2].round().astype(int)})
    mixture = GaussianMixture(random_state=0).fit(frame)
    given = frame[["c", "a"]].astype({"a": "Float64"}).assign(name="text").set_axis([7] * 600)
    given.iloc[0, 1] = pd.NA
    filled, deviations = mixture.impute(given, return_std=True)
    assert filled.columns.tolist() == ["c", "a", "name", "b"]
    assert filled.c.dtype == int
    wanted = frame.assign(b=np.nan).to_numpy(copy=True)
    wanted[0, 0] = np.nan
    assert_array_equal(filled[["a", "b", "c"]], mixture.impute(wanted))
    assert_array_equal(deviations > 0, np.isnan(wanted))
    assert given.a.isna().sum() == 1
    assert mixture.score_samples([[pd.NA, 1, 2]]) == mixture.score_samples([[None, 1, 2]])
    assert mixture.impute(frame).equals(frame)


@pytest.mark.parametrize("cell", ["setosa", pd.Timestamp("2020-01-01"), 1j])
def test_a_column_without_numbers_is_named(rows, cell):
    with pytest.raises(ValueError, match="the column 'extra' is not numeric"):
        GaussianMixture().fit(pd.DataFrame(rows, columns=list("abc")).assign(extra=cell))


@pytest.mark.filterwarnings("ignore:.*may be wrong")
def test_labels_come_from_a_frame():
    pictures = np.random.default_rng(0).integers(256, size=(40, 8, 8))
    labels = pd.DataFrame(
        {
            "file": [f"{i}.png" for i in range(40)],
            "digit": [10, 9, None, 10] * 10,
            "colour": pd.Categorical(["NA", "red"] * 20),
            "day": pd.to_datetime(["2020-01-02"] * 10 + ["2020-01-01"] * 29 + [None]),
            "bold": pd.array([True] * 19 + [False] * 20 + [pd.NA]),
        },
        index=np.arange(40)[::-1],
    )
    model = Vae.train(pictures, labels, epochs=1, width=2, latent=2)
    assert model.attributes == {
        "digit": ("9", "10"),
        "colour": ("NA", "red"),
        "day": ("2020-01-01", "2020-01-02"),
        "bold": ("False", "True"),
    }
    assert len(model.fill(1, up_to=9, only={"day": labels.day.iloc[0]}).pictures) > 0
    assert model.label(pictures, labels)["colour"] == ["NA", "red"] * 20
    with pytest.warns(PolyadWarning, match="pandas.cut"):
        Vae.train(np.tile(pictures, (5, 1, 1)), {"age": np.arange(200) % 40}, epochs=1, width=2)


@pytest.mark.parametrize("order", ["torch, polyad", "polyad, torch"])
def test_it_shares_a_process_with_pytorch(order):
    pytest.importorskip("torch")
    script = f"""if True:
        import numpy as np, {order}
        x, threads = torch.rand(3000, 100, dtype=torch.float64), torch.get_num_threads()
        for _ in range(2):
            mixture = polyad.GaussianMixture(1, covariance_type="full").fit(x)
            assert np.allclose(mixture.covariances_[0], torch.cov(x.T, correction=0).numpy())
        assert torch.get_num_threads() == threads
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
