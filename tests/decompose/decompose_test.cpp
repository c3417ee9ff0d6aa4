// CP and Tucker, against TensorLy and against tensors whose factors are known.
#include "polyad/decompose.hpp"

#include <cmath>

#include "backend/kernels.hpp"
#include "polyad/model_file.hpp"
#include "polyad/moments.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

Tensor low_rank(const Shape& shape, std::int64_t rank, std::uint64_t seed) {
  CpDecomposition cp{ones({rank}, DType::f64), {}};
  for (const std::int64_t extent : shape)
    cp.factors.push_back(random_f64({extent, rank}, 10 * seed + cp.factors.size()));
  return reconstruct(cp);
}

Tensor with_missing(const Tensor& x, double share) {
  Rng rng(3);
  return where(rand(x.shape(), rng) >= share, x, NAN);
}

void check_orthonormal(const TuckerDecomposition& tucker) {
  for (const Tensor& factor : tucker.factors)
    CHECK(relative_error(matmul(transpose(factor), factor), eye(factor.shape()[1])) < 1e-10);
}

// tools/bench/peer_cases.py wrote these.
TEST_CASE("each decomposition ends where TensorLy's does", "[decompose]") {
  ON_EACH_DEVICE;
  const ModelFile peer = read_model_file(source_path("tests/decompose/tensorly.safetensors"));
  const Tensor &x = peer.tensor("x"), &holed = peer.tensor("x_missing");
  const auto check = [&](const char* name, const auto& found, double tolerance = 1e-4) {
    INFO(name);
    CHECK(relative_error(reconstruct(found), peer.tensor(name)) < tolerance);
    CHECK(found.report.converged);
    const Tensor known = std::string(name).ends_with("missing") ? equal(holed, holed) : equal(x, x);
    CHECK(found.report.error == Approx(relative_error(known * reconstruct(found), known * x)));
  };
  check("cp", cp_decompose(x, 3));
  check("non_negative", cp_decompose(x, 3, {.non_negative = true}));
  check("hosvd", hosvd(x, {3, 2, 2}), 1e-10);
  check("tucker", tucker_decompose(x, {3, 2, 2}));
  // TensorLy has no pull on the missing cells.
  check("cp_missing", cp_decompose(holed, 3), 5e-3);
  check("tucker_missing", tucker_decompose(holed, {3, 2, 2}), 2e-2);
  // The recipe in docs/porting.md.
  CHECK(identical(reshape(permute(x, {1, 0, 2}), {6, -1}), peer.tensor("unfolded")));
  CHECK_FALSE(identical(unfold(x, 1), peer.tensor("unfolded")));
}

TEST_CASE("a tensor of low rank is recovered, whatever its shape and scale", "[decompose]") {
  const Shape shape =
      GENERATE(Shape{9, 7}, Shape{12, 10, 11}, Shape{2, 150, 9}, Shape{5, 1, 6, 4, 5});
  const double scale = GENERATE(1.0, 1e-200, 1e200);
  INFO(shape << " times " << scale);
  const Tensor x = low_rank(shape, 3, 1);
  const CpDecomposition cp = cp_decompose(scale * x, 3);
  CHECK(relative_error(reconstruct(cp) / scale, x) < 1e-6);
  CHECK(min(slice(cp.weights, 0, 0, -1) >= slice(cp.weights, 0, 1)).item() == 1);
  for (const Tensor& factor : cp.factors)
    CHECK(relative_error(sum(square(factor), 0), ones({3})) < 1e-12);

  // Ranks that are higher than needed still give orthonormal factors.
  Shape ranks;
  for (const std::int64_t extent : shape)
    ranks.push_back(std::min<std::int64_t>(extent, extent > 100 ? 20 : 4));
  for (const TuckerDecomposition& tucker :
       {tucker_decompose(scale * x, ranks), hosvd(scale * x, ranks)}) {
    CHECK(tucker.core.shape() == ranks);
    CHECK(relative_error(reconstruct(tucker) / scale, x) < 1e-6);
    check_orthonormal(tucker);
  }
}

TEST_CASE("missing cells are filled in", "[decompose]") {
  const Tensor x = low_rank({16, 15, 14}, 3, 2), holed = with_missing(x, 0.7);
  CHECK(relative_error(reconstruct(cp_decompose(holed, 3)), x) < 1e-4);
  CHECK(relative_error(reconstruct(tucker_decompose(holed, {3, 3, 3})), x) < 1e-4);
}

TEST_CASE("weak terms are found beside strong ones", "[decompose]") {
  Rng rng(GENERATE(1, 2, 3));
  CpDecomposition truth{exp(-0.7 * arange(7, DType::f64)), {}};
  for (int mode = 0; mode < 3; ++mode)
    truth.factors.push_back(randn({20, 7}, rng, DType::f64) +
                            0.6 * randn({20, 1}, rng, DType::f64));
  CHECK(cp_decompose(reconstruct(truth), 7).report.error < 1e-6);
}

TEST_CASE("too high a rank does not run off in the missing cells", "[decompose]") {
  const Tensor x = low_rank({14, 14, 14}, 2, 7),
               holed = with_missing(x + 0.3 * random_f64(x.shape(), 8), 0.7);
  CHECK(relative_error(reconstruct(cp_decompose(holed, 6)), x) < 0.5);
  CHECK(relative_error(reconstruct(tucker_decompose(holed, {5, 5, 5})), x) < 0.5);
}

TEST_CASE("non-negative factors stay so, even for negative cells", "[decompose]") {
  for (const Tensor& x : {low_rank({6, 5, 4}, 2, 3), -ones({3, 3, 3}, DType::f64)}) {
    const CpDecomposition cp = cp_decompose(x, 4, {.non_negative = true});
    CHECK(cp.report.error <= 1 + 1e-9);
    CHECK(min(cp.weights).item() >= 0);
    for (const Tensor& factor : cp.factors) CHECK(min(factor).item() >= 0);
  }
}

TEST_CASE("zeros, constants and too high a rank give finite results", "[decompose]") {
  const Tensor x = full({4, 5, 3}, GENERATE(0, 2));
  for (const Tensor& found :
       {reconstruct(cp_decompose(x, 7)), reconstruct(cp_decompose(with_missing(x, 0.1), 1)),
        reconstruct(cp_decompose(x, 2, {.non_negative = true})),
        reconstruct(tucker_decompose(x, {2, 2, 2}))}) {
    CHECK(found.dtype() == DType::f32);
    CHECK(relative_error(found, x) < 1e-5);
  }
}

TEST_CASE("a ridge keeps terms from growing where there is no best fit", "[decompose]") {
  // This tensor has rank 3, but two huge terms that nearly cancel come ever closer to it.
  const Tensor x = tensor({2, 2, 2}, {0, 1, 1, 0, 1, 0, 0, 0}, DType::f64);
  CHECK(cp_decompose(x, 2).weights.at({0}) > 10);
  CHECK(cp_decompose(x, 2, {.ridge = 1e-3}).weights.at({0}) < 3);
}

TEST_CASE("the symmetric decomposition finds the terms, from a tensor or from rows",
          "[decompose]") {
  const int order = GENERATE(3, 4);
  const Tensor draws = random_f64({3, 6}, 5), means = draws / sqrt(sum(square(draws), 1, true));
  const Tensor rows = 10 * gather(means, indices({0, 0, 0, 1, 1, 2}));
  const Tensor weights = std::pow(10, order) * tensor({3}, {3, 2, 1}, DType::f64) / 6;
  const Tensor moment = empirical_moment(rows, order);
  Rng rng;
  const MixtureParameters implicit = moment_cp(rows, 3, order, rng);
  const CpDecomposition cp = symmetric_cp_decompose(with_missing(moment, GENERATE(0.0, 0.2)), 3);
  CHECK(relative_error(cp.weights, weights) < 1e-5);
  CHECK(relative_error(implicit.weights, weights) < 1e-5);
  CHECK(relative_error(pow(sum(implicit.means * means, 1), order), ones({3})) < 1e-8);
  CHECK(identical(cp.factors.front(), cp.factors.back()));
  CHECK(relative_error(reconstruct(cp), moment) < 1e-6);
  CHECK(relative_error(reconstruct(symmetric_cp_decompose(-moment, 3)), -moment) < 1e-6);
}

TEST_CASE("a symmetric matrix is fitted as well as by its eigenvectors", "[decompose]") {
  // The path of four nodes has the eigenvalues 1.618, 0.618 and their negatives.
  const Tensor path = equal(abs(arange(4) - reshape(arange(4), {4, 1})), 1);
  CHECK(symmetric_cp_decompose(path, 1).report.error == Approx(0.7508).epsilon(1e-3));
  CHECK(symmetric_cp_decompose(path, 3).report.error == Approx(0.2523).epsilon(1e-3));
}

TEST_CASE("Tucker's factors are orthonormal even if nothing is left to fit", "[decompose]") {
  Tensor x = zeros({9, 9, 9}, DType::f64);
  x.mutable_values<double>()[5] = NAN;
  x.mutable_values<double>()[99] = GENERATE(0, 1);
  check_orthonormal(tucker_decompose(x, {3, 3, 3}));
}

TEST_CASE("decompositions are the same bytes at any thread count", "[decompose]") {
  const Tensor x = low_rank({40, 50, 30}, 6, 4) + random_f64({40, 50, 30}, 6);
  const auto run = [&](int threads) {
    const RuntimeScope scope(std::string(active_kernels()), threads);
    return stack({reconstruct(cp_decompose(x, 6)), reconstruct(tucker_decompose(x, {6, 6, 6}))});
  };
  CHECK(identical(run(1), run(3)));
}

TEST_CASE("wrong calls of the decompositions are refused", "[decompose]") {
  const Tensor x = low_rank({3, 3, 3}, 2, 1);
  CHECK_REJECTS(cp_decompose(x, 0), "cp_decompose", "rank");
  CHECK_REJECTS(cp_decompose(ones({3}), 1), "cp_decompose", "[3]");
  CHECK_REJECTS(cp_decompose(x / 0, 1), "infinite");
  CHECK_REJECTS(cp_decompose(x * NAN, 1), "every cell");
  CHECK_REJECTS(cp_decompose(x, 1, {.iterations = 0}), "iterations");
  CHECK_REJECTS(tucker_decompose(x, {2, 2}), "tucker_decompose", "[2, 2]", "[3, 3, 3]");
  CHECK_REJECTS(tucker_decompose(x, {2, 4, 2}), "[2, 4, 2]");
  CHECK_REJECTS(hosvd(with_missing(x, 0.5), {2, 2, 2}), "hosvd", "NaN");
  CHECK_REJECTS(symmetric_cp_decompose(x, 2), "symmetrize");
  CHECK_REJECTS(reconstruct(CpDecomposition{ones({2}), {ones({3, 1})}}), "factor 0", "[3, 1]");
}

}  // namespace
}  // namespace polyad::testing
