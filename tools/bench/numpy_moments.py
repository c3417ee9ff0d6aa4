"""The diagonal moment objective of order 3 or 4 with its gradient, as fast as NumPy allows.

Products with the data are f32 and go block by block, the squared data is kept, and order 3 uses
the precomputed cross moments that spare it two of the four products.
"""

from math import comb, factorial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Terms = tuple[float, Array, Array, Array]  # The value, and gradients by weights, means, variances.


def model_term(weights: Array, means: Array, variances: Array, order: int, shift: float) -> Terms:
    powers = [np.ones_like(means), variances, variances * variances]
    odd = [means, means * variances]
    even = [means * means, means * odd[1]]
    cumulants = [means @ means.T + shift]
    for k in range(2, order + 1):
        h = k // 2
        if k % 2:
            cumulants.append(factorial(k) * (odd[h] @ odd[h].T))
        else:
            mixed = (factorial(k - 1) * powers[h] + factorial(k) * even[h - 1]) @ powers[h].T
            cumulants.append((mixed + mixed.T) / 2)
    bell: list[Any] = [1.0]
    for k in range(1, order + 1):
        bell.append(sum(comb(k - 1, r) * cumulants[r] * bell[k - 1 - r] for r in range(k)))

    pairs = 2 * np.outer(weights, weights)
    by_means, by_variances = np.zeros_like(means), np.zeros_like(means)
    for k in range(1, order + 1):
        h = k // 2
        pull = comb(order, k) * factorial(k) * pairs * bell[order - k]
        if k % 2:
            pulled = pull @ odd[h]
            by_means += powers[h] * pulled
            if h:
                by_variances += odd[0] * pulled
        else:
            pulled = pull @ powers[h]
            by_means += odd[h - 1] * pulled
            by_variances += powers[h - 1] * (pulled + h * (pull @ even[h - 1])) / 2
            if h == 2:
                by_variances += even[0] * pulled / 2
    overlaps = bell[order] @ weights
    return float(weights @ overlaps), 2 * overlaps, by_means, by_variances


class Objective:
    def __init__(self, rows: Array, order: int, augmentation: float, block: int) -> None:
        self.order, self.shift, self.count = order, augmentation**2, len(rows)
        self.blocks = [
            (part, part * part) for part in np.split(rows, range(block, len(rows), block))
        ]
        squares = rows.astype(np.float64) ** 2
        self.cross = rows.T @ squares / self.count
        self.mean_squares = squares.mean(axis=0)

    def third_order_sums(self, means: Array, variances: Array) -> tuple[Array, Array, Array]:
        """The means over the rows of P_3, P_2 x and P_1 x^2."""
        narrow = means.astype(np.float32)
        moment, by_a = np.zeros(len(means)), np.zeros_like(means)
        for part, _ in self.blocks:
            a = narrow @ part.T
            a += self.shift
            square = a * a
            moment += np.einsum("jl,jl->j", square, a)
            by_a += square @ part
        by_b = means @ self.cross + self.shift * self.mean_squares
        moment = moment / self.count + 3 * np.einsum("jc,jc->j", by_b, variances)
        return moment, by_a / self.count + variances @ self.cross.T, by_b

    def fourth_order_sums(self, means: Array, variances: Array) -> tuple[Array, Array, Array]:
        """The means over the rows of P_4, P_3 x and P_2 x^2."""
        narrow_means, narrow_variances = means.astype(np.float32), variances.astype(np.float32)
        by_a, by_b = np.zeros_like(means), np.zeros_like(means)
        moment = np.zeros(len(means))
        for part, squares in self.blocks:
            a = narrow_means @ part.T
            a += self.shift
            b = narrow_variances @ squares.T
            second = a * a
            second += b
            third = b + b
            third += second
            third *= a
            moment += np.einsum("jl,jl->j", a, third) + 3 * np.einsum("jl,jl->j", b, second)
            by_a += third @ part
            by_b += second @ squares
        return moment / self.count, by_a / self.count, by_b / self.count

    def __call__(self, weights: Array, means: Array, variances: Array) -> Terms:
        order = self.order
        sums = self.third_order_sums if order == 3 else self.fourth_order_sums
        moment, by_a, by_b = sums(means, variances)
        value, by_weights, by_means, by_variances = model_term(
            weights, means, variances, order, self.shift
        )
        return (
            value - 2 * float(weights @ moment),
            by_weights - 2 * moment,
            by_means - 2 * order * weights[:, None] * by_a,
            by_variances - order * (order - 1) * weights[:, None] * by_b,
        )
