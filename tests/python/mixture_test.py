import copy
import io
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polyad import ConvergenceWarning, GaussianMixture, NotFittedError, PolyadWarning

TRUTH = np.repeat([0, 1, 2], [300, 200, 100])


def fit(rows, *arguments, **settings):
    return GaussianMixture(*arguments, **{"random_state": 0, **settings}).fit(rows)


def explicit_log_densities(rows, weights, means, covariances):
    terms = []
    for weight, mean, covariance in zip(weights, means, covariances, strict=True):
        distances = np.sum((rows - mean) @ np.linalg.inv(covariance) * (rows - mean), axis=1)
        terms.append(
            np.log(weight) - (np.linalg.slogdet(2 * np.pi * covariance)[1] + distances) / 2
        )
    return np.logaddexp.reduce(terms)


def test_the_default_fit_finds_the_clusters(rows):
    mixture = fit(rows)
    assert mixture.n_components_ == 3
    assert mixture.converged_
    assert_array_equal(mixture.predict(rows), TRUTH)
    assert_allclose(mixture.predict_proba(rows), np.eye(3)[TRUTH], atol=1e-6)
    assert_allclose(mixture.weights_, [1 / 2, 1 / 3, 1 / 6], atol=0.01)
    assert mixture.covariances_.shape == (3, 3, 3)
    assert mixture.lower_bound_ == pytest.approx(mixture.score(rows))
    assert len(mixture.candidates_) > 1


@pytest.mark.parametrize(
    ("kind", "shape", "parameters"),
    [("full", (3, 3, 3), 29), ("tied", (3, 3), 17), ("diag", (3, 3), 20), ("spherical", (3,), 14)],
)
def test_a_plain_fit_is_the_mixture_of_its_attributes(rows, kind, shape, parameters):
    mixture = fit(rows, 3, covariance_type=kind)
    assert mixture.covariances_.shape == mixture.precisions_.shape == shape
    stored = [mixture.covariances_] * 3 if kind == "tied" else mixture.covariances_
    full = [each if np.ndim(each) == 2 else each * np.eye(3) for each in stored]
    wanted = explicit_log_densities(rows, mixture.weights_, mixture.means_, full)
    assert_allclose(mixture.score_samples(rows), wanted, rtol=1e-10)
    assert mixture.bic(rows) == pytest.approx(-2 * wanted.sum() + parameters * np.log(600))
    assert mixture.aic(rows) == pytest.approx(-2 * wanted.sum() + 2 * parameters)


def test_attributes_describe_clusters_in_the_units_of_the_data():
    rng = np.random.default_rng(2)
    angles = rng.uniform(0, np.pi, 1500)
    arc = 20 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(size=(1500, 2))
    curved = fit(np.r_[arc, rng.normal(size=(500, 2)) - 30], 2)
    assert len(curved.components_.weights) > 2
    skewed = fit(np.exp(0.6 * rng.normal(size=(3000, 2)) + [0, 3]), 1)
    assert skewed.components_.transforms is not None
    heavy = fit(rng.normal(size=(3000, 2)) / np.sqrt(rng.chisquare(6, (3000, 1)) / 6), 1)
    assert np.isfinite(heavy.components_.degrees_of_freedom)

    for mixture in (curved, skewed, heavy):
        drawn, clusters = mixture.sample(200_000)
        for cluster in range(mixture.n_components_):
            own = drawn[clusters == cluster]
            scale = own.std(axis=0)
            assert_allclose((mixture.means_[cluster] - own.mean(axis=0)) / scale, 0, atol=0.02)
            error = mixture.covariances_[cluster] - np.cov(own.T)
            assert_allclose(error / np.outer(scale, scale), 0, atol=0.06)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1", ">f8", "f2", "O"])
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_every_type_and_layout_gives_the_same_result(rows, dtype, layout):
    plain = np.round(5 * rows + 50)
    other = plain.astype(dtype, order="F" if layout == "F" else "C")
    if layout == "strided":
        other = np.repeat(other, 2, axis=1)[:, ::2]
    settings = {"covariance_type": "full", "init_params": "kmeans"}
    first, second = fit(plain, 3, **settings), fit(other, 3, **settings)
    assert_array_equal(first.means_, second.means_)
    assert_array_equal(first.predict_proba(plain), first.predict_proba(other))


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "C"), ("f8", "F")])
def test_contiguous_arrays_are_not_copied(dtype, order):
    table = np.random.default_rng(3).normal(size=(20_000, 50)).astype(dtype, order=order)
    table.flags.writeable = False
    mixture = GaussianMixture(1, covariance_type="diag")
    tracemalloc.start()
    mixture.fit(table).score_samples(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 8


@pytest.mark.filterwarnings("ignore:rows left out")
def test_a_weight_counts_like_copies(rows):
    weights = np.arange(600) % 3
    settings = {"covariance_type": "full", "random_state": 0}
    weighted = GaussianMixture(3, **settings).fit(rows, sample_weight=weights)
    repeated = GaussianMixture(3, **settings).fit(np.repeat(rows, weights, axis=0))
    assert_allclose(weighted.covariances_, repeated.covariances_, atol=1e-8)
    assert weighted.lower_bound_ == pytest.approx(weighted.score(rows, sample_weight=weights))


def test_missing_cells_are_marginalised_and_filled(rows):
    rows[::7, 1] = np.nan
    mixture = fit(rows, 1, covariance_type="full")
    mean, covariance = mixture.means_[0], mixture.covariances_[0]
    known = np.ix_([0, 2], [0, 2])
    slopes = np.linalg.solve(covariance[known], covariance[[0, 2], 1])
    filled, deviations = mixture.impute(rows, return_std=True)
    assert np.isnan(rows[0, 1])
    assert_allclose(filled[::7, 1], mean[1] + (rows[::7, ::2] - mean[::2]) @ slopes)
    assert_allclose(deviations[::7, 1], np.sqrt(covariance[1, 1] - covariance[1, ::2] @ slopes))
    assert_array_equal(filled[1], rows[1])
    wanted = explicit_log_densities(rows[::7, ::2], [1], [mean[::2]], [covariance[known]])
    assert_allclose(mixture.score_samples(rows[::7]), wanted)

    masked = np.ma.masked_array(np.nan_to_num(rows), np.isnan(rows))
    assert_array_equal(mixture.impute(masked), filled)
    drawn = mixture.draw_missing(np.repeat(rows[:1], 4000, axis=0), random_state=1)
    assert drawn[:, 1].std() == pytest.approx(deviations[0, 1], rel=0.05)


def test_anomalies_are_flagged_and_explained(rows):
    mixture = fit(rows)
    queries = [[9, 9, 9], [9, 9, 40]]
    assert mixture.is_anomaly(queries).tolist() == [False, True]
    assert mixture.explain(queries) == [[], [2]]
    assert np.diff(mixture.anomaly_scores(queries)) > 0
    assert mixture.tail_probabilities(queries)[1] < 0.01


def test_files_are_those_of_the_program(rows, program, tmp_path):
    np.save(tmp_path / "rows.npy", rows)
    program("gmm", "fit", tmp_path / "rows.npy", "--seed", 4, "--out", tmp_path / "theirs")
    theirs, ours = GaussianMixture.load(tmp_path / "theirs"), fit(rows, random_state=4)
    assert_allclose(theirs.covariances_, ours.covariances_, atol=1e-6)

    ours.save(tmp_path / "ours")
    text = program("gmm", "predict", tmp_path / "ours", tmp_path / "rows.npy")
    table = np.genfromtxt(io.StringIO(text), delimiter=",", names=True)
    assert_allclose(table["log_density"], ours.score_samples(rows), rtol=1e-9)
    assert_allclose(table["anomaly_score"], ours.anomaly_scores(rows), atol=1e-9)
    program("gmm", "sample", tmp_path / "ours", "--seed", 4, "--out", tmp_path / "drawn.npy")
    assert_allclose(np.load(tmp_path / "drawn.npy"), ours.sample(100)[0], atol=1e-9)


def test_copies_and_files_keep_everything(rows, tmp_path):
    mixture = fit(rows, 3, covariance_type="diag")
    mixture.save(tmp_path / "m")
    loaded = GaussianMixture.load(tmp_path / "m")
    for other in (pickle.loads(pickle.dumps(mixture)), copy.deepcopy(mixture), loaded):
        assert_array_equal(other.tail_probabilities(rows), mixture.tail_probabilities(rows))
        assert_array_equal(other.covariances_, mixture.covariances_)
        assert other.lower_bound_ == mixture.lower_bound_


def test_parameters_can_be_read_and_set(rows):
    mixture = GaussianMixture(2).set_params(n_components=3, covariance_type="full", warm_start=True)
    assert repr(mixture) == repr(GaussianMixture(**mixture.get_params()))
    assert "covariance_type='full'" in repr(mixture)
    with pytest.raises(ValueError, match="colour"):
        mixture.set_params(colour=1)
    assert mixture.fit(rows).n_iter_ > mixture.fit(rows).n_iter_


def test_what_a_fit_noticed_is_a_warning(rows):
    rows[:, 1] = 5
    with pytest.warns(PolyadWarning, match="column_2") as caught:
        fit(rows, 3)
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning, match="1 iterations"):
        fit(rows[:, ::2], 9, covariance_type="full", max_iter=1)


@pytest.mark.filterwarnings("ignore:a variance was held up")
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_reg_covar_is_a_floor_in_the_units_of_the_data(rows, kind):
    usual = fit(rows, 3, covariance_type=kind)
    assert_array_equal(fit(rows, 3, covariance_type=kind, reg_covar=1e-9).means_, usual.means_)
    raised = fit(rows, 3, covariance_type=kind, reg_covar=3).covariances_
    least = raised if kind in ("diag", "spherical") else np.linalg.eigvalsh(raised)
    assert least.min() == pytest.approx(3)


def test_columns_by_name_need_no_data_frame(rows):
    mixture = fit({"": rows[:, 0], "b": rows[:, 1], 7: rows[:, 2]})
    assert mixture.feature_names_in_.tolist() == ["column_1", "b", "7"]
    other = {"": rows[:, 0], 7: rows[:, 2], "text": ["a"] * 600, "b": rows[:, 1]}
    assert_array_equal(mixture.score_samples(other), mixture.score_samples(rows))
    assert_array_equal(mixture.impute(other), rows[:, [0, 2, 1]])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 2.5}, "n_components"),
        ({"n_components": 2**32 + 1}, "n_components"),
        ({"n_components": 601}, "600"),
        ({"covariance_type": "round"}, "'diag'"),
        ({"tol": -1}, "tol"),
        ({"random_state": -1}, "random_state"),
        ({"anomaly_share": 1}, "share of anomalies"),
    ],
)
def test_wrong_parameters_are_named(rows, settings, words):
    with pytest.raises(ValueError, match=words):
        fit(rows, **settings)


def test_bad_input_is_named_and_keeps_the_earlier_fit(rows, tmp_path):
    with pytest.raises(NotFittedError, match="not fitted"):
        GaussianMixture().predict(rows)
    mixture = fit(rows, 3)
    for table, words in [
        (rows[0], "Reshape"),
        (rows[:0], "0 rows"),
        (np.where(rows > 20, np.inf, rows), "infinite"),
        (rows.astype(str), "must hold numbers"),
    ]:
        with pytest.raises(ValueError, match=words):
            mixture.fit(table)
    with pytest.raises(ValueError, match="600 rows"):
        mixture.fit(rows, sample_weight=[1, 2])
    with pytest.raises(ValueError, match="expecting 3 features"):
        mixture.predict(rows[:, :2])
    with pytest.raises(ValueError, match="read-only"):
        mixture.means_[0] = 0
    assert_array_equal(mixture.predict(rows), TRUTH)

    with pytest.raises(FileNotFoundError):
        GaussianMixture.load(tmp_path / "absent")
    (tmp_path / "text").write_text("hello")
    with pytest.raises(ValueError, match="text"):
        GaussianMixture.load(tmp_path / "text")
    with pytest.raises(OSError, match="text"):
        mixture.save(tmp_path / "text" / "inside")
