import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polyad import cp_decompose, tucker_decompose


@pytest.fixture
def tensor():
    rng = np.random.default_rng(0)
    return np.einsum("ir,jr,kr->ijk", *(rng.uniform(size=(side, 3)) ** 3 for side in (9, 10, 11)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_both_find_a_tensor_of_low_rank(tensor, dtype, order):
    given = tensor.astype(dtype, order=order)
    cp, tucker = cp_decompose(given, 3), tucker_decompose(given, (3, 3, 4))
    (weights, factors), (core, bases) = cp, tucker
    assert_allclose(np.einsum("r,ir,jr,kr->ijk", weights, *factors), tensor, atol=1e-4)
    assert_allclose(np.einsum("abc,ia,jb,kc->ijk", core, *bases), tensor, atol=1e-4)
    assert core.shape == (3, 3, 4)
    for found in (cp, tucker):
        assert found.converged
        assert found.reconstruct().dtype == dtype
        assert_allclose(found.reconstruct(), tensor, atol=1e-4)
    assert_array_equal(given, tensor.astype(dtype))


def test_the_error_is_that_of_the_reconstruction(tensor):
    for found in (cp_decompose(tensor, 1), tucker_decompose(tensor, 2)):
        error = np.linalg.norm(found.reconstruct() - tensor) / np.linalg.norm(tensor)
        assert found.error == pytest.approx(error)


def test_missing_cells_are_filled(tensor):
    gaps = np.where(np.random.default_rng(1).uniform(size=tensor.shape) < 0.2, np.nan, tensor)
    assert_allclose(cp_decompose(gaps, 3).reconstruct(), tensor, atol=0.02)
    assert np.isnan(gaps).any()


def test_the_constraints_hold(tensor):
    factors = cp_decompose(tensor - 0.05, 3, non_negative=True).factors
    assert all(factor.min() >= 0 for factor in factors)
    first, *others = cp_decompose(
        np.einsum("ir,jr,kr", *[tensor[0]] * 3), 3, symmetric=True
    ).factors
    assert all(np.array_equal(first, other) for other in others)


def test_bad_input_is_named(tensor):
    for call, words in [
        (lambda: cp_decompose(tensor, 0), "rank"),
        (lambda: cp_decompose(tensor[0, 0], 1), "two axes"),
        (lambda: cp_decompose(tensor * np.inf, 1), "infinite"),
        (lambda: tucker_decompose(tensor, (2, 2)), "needs 3 ranks"),
        (lambda: tucker_decompose(tensor, (2, 2, 12)), "axis 2"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
