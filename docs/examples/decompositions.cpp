// CP and Tucker decompositions of a noisy tensor, from the fifth of its cells that are known.
#include <polyad/polyad.hpp>

#include <cmath>
#include <iostream>

using namespace polyad;

int main() {
  Rng rng(1);
  const Tensor truth =
      einsum("ir,jr,kr->ijk", {randn({30, 3}, rng), randn({20, 3}, rng), randn({25, 3}, rng)});
  const Tensor x = where(rand(truth.shape(), rng) < 0.2, truth + 0.1 * randn_like(truth, rng), NAN);

  const CpDecomposition cp = cp_decompose(x, 3);
  const TuckerDecomposition tucker = tucker_decompose(x, {3, 3, 3});

  const auto error_of = [&](const Tensor& model) {
    return sqrt(sum(square(model - truth)) / sum(square(truth))).item();
  };
  const double cp_error = error_of(reconstruct(cp)), tucker_error = error_of(reconstruct(tucker));
  std::cout << "CP's weights: " << cp.weights << "\nerror against the truth: " << cp_error
            << " by CP, " << tucker_error << " by Tucker\n";
  return cp_error < 0.03 && tucker_error < 0.03 ? 0 : 1;
}
