// Integers, values that are not finite, empty axes and slips of the pen.
#include <cmath>

#include "polyad/autograd.hpp"
#include "polyad/linalg.hpp"
#include "polyad/ops.hpp"
#include "support/devices.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Values = std::vector<double>;

#define COMPILES(call)         \
  [](const auto& x) {          \
    return requires { call; }; \
  }(Tensor())

TEST_CASE("a real number is no axis, and a second axis is no flag", "[ops]") {
  CHECK(COMPILES(mean(x, {1, 2}, true)));
  CHECK(COMPILES(sum(x, std::size_t{1})));
  CHECK(COMPILES(max(x, std::vector{0, 1})));
  CHECK_FALSE(COMPILES(mean(x, 1, 2)));
  CHECK_FALSE(COMPILES(sum(x, 0.5)));
  CHECK_FALSE(COMPILES(sum(x, true)));
  CHECK_FALSE(COMPILES(max(x, 0.0)));
  CHECK_FALSE(COMPILES(min(x, 0, 1)));
  CHECK_FALSE(COMPILES(logsumexp(x, 0, 1)));
  CHECK_FALSE(COMPILES(softmax(x, 0.7)));
  CHECK_FALSE(COMPILES(log_softmax(x, 0.7)));
  CHECK_FALSE(COMPILES(argmax(x, 0.5)));
}

TEST_CASE("i32 arithmetic is exact, or it throws", "[ops]") {
  ON_EACH_DEVICE;
  const Tensor a = indices({7, -7, 2000000001}), b = indices({2, 2, -1});
  CHECK(identical(a + b, indices({9, -5, 2000000000})));
  CHECK(identical(a * b - 1, indices({13, -15, -2000000002})));
  CHECK(identical(floor_divide(a, b), indices({3, -4, -2000000001})));
  CHECK(identical(remainder(a, 4), indices({3, 1, 1})));
  CHECK(identical(abs(-a), indices({7, 7, 2000000001})));
  CHECK(identical(maximum(minimum(a, b), 0), indices({2, 0, 0})));
  CHECK(identical(clamp(a, 0, 9), indices({7, 0, 9})));
  CHECK(identical(cumsum(a, 0), indices({7, 0, 2000000001})));
  CHECK(identical(stack({sum(a), max(a), min(a, 0)}), indices({2000000001, 2000000001, -7})));
  CHECK(identical(where(a > 0, a, b), indices({7, 2, 2000000001})));
  CHECK(identical(topk(a, 2).values, indices({2000000001, 7})));
  CHECK(identical(pad(flip(b, 0), 0, 1, 0, {.value = 9}), indices({9, -1, 2, 2})));
  CHECK_REJECTS(a + a, "add", "i32");
  CHECK_REJECTS(b * 0.5, "multiply", "0.5");
  CHECK_REJECTS(a / b, "floor_divide");
  CHECK_REJECTS(a / 2, "floor_divide");
  CHECK_REJECTS(remainder(a, 0), "remainder", "0");
  CHECK_REJECTS(mean(a), "mean", "i32");
  CHECK_REJECTS(a + ones({3}), "i32");
  CHECK_REJECTS(where(a, a, 0.5), "where", "0.5");
}

TEST_CASE("NaN and infinity compare as in C, and where() drops them", "[ops]") {
  ON_EACH_DEVICE;
  const Tensor x = tensor({5}, {-HUGE_VAL, 1, 2, HUGE_VAL, NAN});
  CHECK((x >= 1).to_vector() == Values{0, 1, 1, 1, 0});
  CHECK((x <= 1).to_vector() == Values{1, 1, 0, 0, 0});
  CHECK((2 <= x).to_vector() == Values{0, 0, 1, 1, 0});
  CHECK((x >= x).to_vector() == Values{1, 1, 1, 1, 0});
  CHECK(not_equal(x, 2).to_vector() == Values{1, 1, 0, 1, 1});
  CHECK(where(abs(x) < HUGE_VAL, x, 0).to_vector() == Values{0, 1, 2, 0, 0});
  CHECK(where(tensor({}, {1e-300}, DType::f64), ones({}), 0).item() == 1);
  const Tensor one = ones({}, DType::f64);
  CHECK(remainder(one, 0.1).item() == std::fmod(1, 0.1));
  CHECK(floor_divide(one, 0.1).item() == 9);
  CHECK(remainder(one, HUGE_VAL).item() == 1);
  CHECK(topk(concatenate({x, x}, 0), 5).indices.to_vector() == Values{4, 9, 3, 8, 2});
  CHECK(grid_sample(ones({1, 2, 2, 1}), full({1, 1, 1, 2}, HUGE_VAL)).item() == 0);
  CHECK(std::isnan(grid_sample(ones({1, 2, 2, 1}), full({1, 1, 1, 2}, NAN)).item()));
}

TEST_CASE("every slice holds the positions that a loop would visit", "[ops]") {
  ON_EACH_DEVICE;
  for (const std::int64_t step : {1, 2, 7, -1, -3}) {
    for (std::int64_t start = 0; start < 5; ++start) {
      for (std::int64_t stop = step > 0 ? start : -1; stop <= (step > 0 ? 5 : start); ++stop) {
        Values expected;
        for (std::int64_t i = start; step > 0 ? i < stop : i > stop; i += step)
          expected.push_back(i);
        const bool is_end = stop < 0 || stop == 5;
        CHECK(slice(arange(5), 0, start, is_end ? to_end : stop, step).to_vector() == expected);
        CHECK(slice(arange(5), 0, start - 5, is_end ? to_end : stop - 5, step).to_vector() ==
              expected);
      }
    }
  }
  CHECK_REJECTS(slice(arange(5), 0, -6), "slice", "-6", "[5]");
  CHECK_REJECTS(slice(arange(5), 0, 1, 3, -1), "slice");
  CHECK_REJECTS(slice(arange(5), 0, 0, 3, 0), "step");
}

TEST_CASE("empty axes and empty batches pass through", "[ops]") {
  ON_EACH_DEVICE;
  const Tensor none = zeros({0, 4, 4, 2});
  CHECK(flip(none, {0, 1}).shape() == none.shape());
  CHECK(cumsum(none, 0).shape() == none.shape());
  CHECK(unbind(none).empty());
  CHECK(topk(none, 2, 1).indices.shape() == Shape{0, 2, 4, 2});
  CHECK(pad(none, 0, 1, 0, {.value = 3}).at({0, 3, 3, 1}) == 3);
  CHECK(group_norm(layer_norm(none), 2).shape() == none.shape());
  CHECK(upsample(none, 2).shape() == Shape{0, 8, 8, 2});
  CHECK(conv2d(none, ones({2, 2, 1, 2}), {}, {.groups = 2}).shape() == Shape{0, 3, 3, 2});
  CHECK(attention(none, none, none, {.causal = true}).shape() == none.shape());
  CHECK(einsum("nijk,nijl->kl", {none, none}).to_vector() == Values(4, 0));
  CHECK(cross_entropy(ones({2, 3}), indices({-1, -1}), {.ignored = -1}).item() == 0);
}

TEST_CASE("degenerate matrices have sound factors and gradients", "[ops]") {
  const Tensor repeated = eye(3, DType::f64).set_requires_grad();
  (sum(symmetric_eigen(repeated).values) + sum(svd(repeated).values)).backward();
  CHECK(relative_error(repeated.grad(), 2 * eye(3)) < 1e-12);

  // Two equal columns share the solution evenly, in either dtype.
  const DType dtype = GENERATE(DType::f32, DType::f64);
  const Tensor column = cast(random_f64({50, 1}, 1), dtype);
  const Tensor solution =
      least_squares(concatenate({column, 0.1 * (10 * column)}, 1), reshape(4 * column, {50}));
  CHECK(relative_error(solution, full({2}, 2)) < 1e-5);
  CHECK(pseudo_inverse(zeros({2, 3}, dtype)).to_vector() == Values(6, 0));
}

TEST_CASE("small units are not taken for rounding", "[ops]") {
  CHECK(least_squares(tensor({2, 2}, {1e4, 0, 0, 1e-4}), ones({2})).at({1}) == Approx(1e4));
  const Tensor years = 2000 + arange(25);
  const Tensor fit =
      least_squares(stack({ones({25}), years, square(years)}, 1), square(years - 2010));
  CHECK(relative_error(fit / tensor({3}, {2010 * 2010, -4020, 1}), ones({3})) < 1e-4);
  CHECK_REJECTS(cholesky(tensor({3, 3}, {1e4, 0, 0, 0, 1, 1, 0, 0, 1})), "symmetric");
}

TEST_CASE("repeated values have no second derivative", "[ops]") {
  const Tensor a = eye(2, DType::f64).set_requires_grad();
  CHECK_REJECTS(sum(grad(sum(square(symmetric_eigen(a).values)), {a})[0]).backward(),
                "symmetric_eigen", "second");
  CHECK_REJECTS(sum(grad(sum(square(svd(a).values)), {a})[0]).backward(), "svd", "second");
}

TEST_CASE("a grid point on the last pixel sees no cliff beyond it", "[ops]") {
  const Tensor grid = ones({1, 1, 1, 2}).set_requires_grad();
  const PadMode padding = GENERATE(PadMode::replicate, PadMode::reflect);
  grid_sample(100 + reshape(arange(4), {1, 2, 2, 1}), grid,
              {.padding = padding, .align_corners = true})
      .backward();
  CHECK(grid.grad().to_vector() == Values{0, 0});
}

TEST_CASE("cross_entropy skips ignored logits, and shows an impossible target", "[ops]") {
  const Tensor logits = tensor({2, 2}, {NAN, NAN, 0, 0}).set_requires_grad();
  const Tensor loss = cross_entropy(logits, indices({-1, 0}), {.ignored = -1});
  loss.backward();
  CHECK(loss.item() == Approx(std::log(2)));
  CHECK(logits.grad().to_vector() == Values{0, 0, -0.5, 0.5});
  CHECK(cross_entropy(tensor({1, 2}, {0, -HUGE_VAL}), indices({1})).item() == HUGE_VAL);
  CHECK(cross_entropy(zeros({2, 5, 3}), zeros({2, 5}, DType::i32), {}).item() ==
        Approx(std::log(3)));
}

TEST_CASE("wrong calls of the composed ops name the op that was called", "[ops]") {
  const Tensor a = zeros({2, 3}), x = zeros({1, 4, 4, 4});
  CHECK_REJECTS(sum(a, {1, -1}), "sum", "twice");
  CHECK_REJECTS(stack({a, transpose(a)}), "stack", "[2, 3]", "[3, 2]");
  CHECK_REJECTS(stack({a, a}, 3), "stack", "3");
  CHECK_REJECTS(topk(a, 4), "topk", "4");
  CHECK_REJECTS(pad(a, 0, -1, 0), "pad", "slice");
  CHECK_REJECTS(where(zeros({4}), a, a), "where", "[4]");
  CHECK_REJECTS(take_along_axis(a, indices({0}), 0), "take_along_axis", "[1]");
  CHECK_REJECTS(einsum("ij,jk", {a, a}), "einsum", "ij,jk", "[2, 3]");
  CHECK_REJECTS(einsum("ij,jk", {a}), "einsum", "operands");
  CHECK_REJECTS(einsum("ij->k", {a}), "einsum", "label k");
  CHECK_REJECTS(einsum("ijk", {a}), "einsum", "[2, 3]");
  CHECK_REJECTS(einsum("i1", {a}), "einsum", "letters");
  CHECK_REJECTS(einsum("ii", {zeros({1, 3})}), "einsum", "[1, 3]");
  CHECK_REJECTS(conv2d(x, zeros({1, 1, 4, 4}), {}, {.groups = 2}), "conv2d", "in / groups");
  CHECK_REJECTS(conv2d(x, zeros({1, 1, 2, 3}), {}, {.groups = 2}), "conv2d", "2 groups");
  CHECK_REJECTS(conv2d(x, zeros({3, 3, 4, 1}), {}, {.dilation = 2}), "conv2d", "5x5");
  CHECK_REJECTS(conv2d(x, zeros({3, 3, 4, 1}), {}, {.dilation = 0}), "conv2d", "dilation");
  CHECK_REJECTS(conv1d(x, zeros({1, 4, 4})), "conv1d", "[1, 4, 4, 4]");
  CHECK_REJECTS(layer_norm(a, ones({2})), "layer_norm", "[2]", "[2, 3]");
  CHECK_REJECTS(group_norm(x, 3), "group_norm", "3 groups");
  CHECK_REJECTS(upsample(x, 0), "upsample", "factor");
  CHECK_REJECTS(grid_sample(x, x), "grid_sample", "[1, 4, 4, 4]");
  CHECK_REJECTS(attention(a, a, x), "attention", "[1, 4, 4, 4]");
  CHECK_REJECTS(attention(a, a, a, {.mask = ones({3, 2, 2})}), "attention", "[3, 2, 2]");
  CHECK_REJECTS(attention(a, a, a, {.mask = tensor({2}, {0, -HUGE_VAL})}), "attention", "bias");
  CHECK_REJECTS(lstm(zeros({1, 2, 3}), {zeros({3, 6}), zeros({2, 6})}), "lstm", "[3, 6]");
  CHECK_REJECTS(cross_entropy(zeros({2, 5, 3}), zeros({2, 3}, DType::i32)), "last axis");
  CHECK_REJECTS(cross_entropy(a, indices({0, -100})), "cross_entropy", "-100");
  CHECK_REJECTS(svd(x), "svd", "[1, 4, 4, 4]");
  CHECK_REJECTS(svd(a / 0), "svd", "finite");
  CHECK_REJECTS(symmetric_eigen(tensor({2, 2}, {1, 2, 3, 4})), "symmetric");
  CHECK_REJECTS(cholesky(-eye(2)), "cholesky", "positive definite");
  CHECK_REJECTS(least_squares(a, ones({3})), "least_squares", "[2, 3]", "[3]");
}

}  // namespace
}  // namespace polyad::testing
