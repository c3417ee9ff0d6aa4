// A wrong call names the op, and the shapes or values at fault.
#include <cmath>

#include "polyad/ops.hpp"
#include "support/plain_array.hpp"
#include "support/rejection.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

TEST_CASE("mismatched shapes are named", "[ops]") {
  const Tensor a = zeros({2, 3}), b = zeros({4, 5});
  CHECK_REJECTS(a + b, "[2, 3]", "[4, 5]");
  CHECK_REJECTS(maximum(a, b), "maximum", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(matmul(a, b), "matmul", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(matmul(zeros({2, 1, 3}), zeros({4, 3, 1})), "matmul", "[2", "[4");
  CHECK_REJECTS(matmul(zeros({}), a), "matmul", "[]");
  CHECK_REJECTS(linear(a, b), "linear", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(linear(a, zeros({3, 4}), zeros({5})), "linear", "[5]");
  CHECK_REJECTS(mode_product(a, b, 0), "mode_product", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(khatri_rao(a, b), "khatri_rao", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(kronecker(a, zeros({2, 2, 2})), "kronecker", "[2, 2, 2]");
  CHECK_REJECTS(fold(a, 0, {3, 2}), "fold", "[2, 3]", "[3, 2]");
  CHECK_REJECTS(reshape(a, {4, -1}), "reshape", "[2, 3]", "[4, -1]");
  CHECK_REJECTS(reshape(a, {-1, -1}), "reshape", "[-1, -1]");
  CHECK_REJECTS(reshape(zeros({0, 3}), {0, -1}), "reshape");
  CHECK_REJECTS(broadcast_to(a, {3}), "broadcast_to", "[2, 3]", "[3]");
  CHECK_REJECTS(concatenate({a, b}, 0), "concatenate", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(split<2>(a), "[2, 3]");
  CHECK_REJECTS(squared_error(a, b), "squared_error", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(bce_with_logits(a, b), "bce_with_logits", "[2, 3]", "[4, 5]");
  CHECK_REJECTS(cross_entropy(a, indices({0})), "cross_entropy", "[2, 3]", "[1]");
  CHECK_REJECTS(gaussian_kl(a, a, b), "gaussian_kl", "[4, 5]");
  CHECK_REJECTS(batch_norm(a, ones({3}), ones({3}), ones({2}), ones({3}), true), "batch_norm",
                "[2]");
  CHECK_REJECTS(a.item(), "[2, 3]");
  CHECK_REJECTS(a.clone().assign(b), "[2, 3]", "[4, 5]");
  CHECK_REJECTS(tensor({2, 3}, {1, 2}), "[2, 3]");
}

TEST_CASE("positions outside a tensor are refused", "[ops]") {
  const Tensor a = zeros({2, 3});
  CHECK_REJECTS(sum(a, 2), "sum", "2", "[2, 3]");
  CHECK_REJECTS(softmax(a, -3), "softmax", "-3", "[2, 3]");
  CHECK_REJECTS(permute(a, {0, 0}), "permute");
  CHECK_REJECTS(permute(a, {0}), "permute");
  CHECK_REJECTS(slice(a, 1, 2, 4), "slice", "[2, 3]");
  CHECK_REJECTS(slice(a, 1, 2, 1), "slice", "[2, 3]");
  CHECK_REJECTS(chunk(a, 0, 0), "chunk");
  CHECK_REJECTS(gather(a, indices({0, 7})), "gather", "7");
  CHECK_REJECTS(gather(a, indices({-7})), "gather", "-7");
  CHECK_REJECTS(one_hot(indices({7}), 3), "one_hot", "7");
  CHECK_REJECTS(cross_entropy(a, indices({0, 7})), "cross_entropy", "7");
  CHECK_REJECTS(a.at({2, 0}), "[2, 3]");
  CHECK_REJECTS(max(zeros({0})), "max");
  CHECK_REJECTS(argmax(zeros({2, 0})), "argmax");
  CHECK_REJECTS(concatenate(std::vector<Tensor>{}, 0), "concatenate");
}

TEST_CASE("impossible windows and settings are refused", "[ops]") {
  const Tensor x = zeros({1, 4, 4, 2}), weight = zeros({3, 3, 2, 5});
  Rng rng;
  CHECK_REJECTS(conv2d(x, zeros({3, 3, 7, 5})), "conv2d", "[1, 4, 4, 2]", "[3, 3, 7, 5]");
  CHECK_REJECTS(conv2d(zeros({4, 4, 2}), weight), "conv2d", "[4, 4, 2]");
  CHECK_REJECTS(conv2d(x, zeros({5, 5, 2, 1}), {}, {.stride = 2}), "conv2d");
  CHECK_REJECTS(conv2d(x, weight, zeros({2})), "conv2d", "[2]");
  CHECK_REJECTS(conv2d(x, weight, {}, {.stride = 0}), "conv2d", "stride");
  CHECK_REJECTS(conv2d(x, weight, {}, {.padding = -1}), "conv2d", "padding");
  CHECK_REJECTS(conv2d(x, weight, {}, {.activation = {-1}}), "slope");
  CHECK_REJECTS(conv_transpose2d(x, weight), "conv_transpose2d", "[3, 3, 2, 5]");
  CHECK_REJECTS(conv_transpose2d(x, zeros({3, 3, 1, 2}), {}, {.output_padding = 1}), "padding");
  CHECK_REJECTS(conv_transpose2d(x, zeros({3, 3, 1, 2}), {}, {.padding = 9}), "conv_transpose2d");
  CHECK_REJECTS(max_pool2d(x, 5), "max_pool2d");
  CHECK_REJECTS(max_pool2d(x, 2, 2, 2), "max_pool2d");
  CHECK_REJECTS(avg_pool2d(x, 0), "avg_pool2d");
  CHECK_REJECTS(dropout(x, 1.5, rng), "dropout", "1.5");
  CHECK_REJECTS(dropout(x, std::nan(""), rng), "dropout");
  CHECK_REJECTS(clamp(x, 1, 0), "clamp");
  CHECK_REJECTS(zeros({2, -3}), "-3");
  CHECK_REJECTS(zeros({1LL << 40, 1LL << 40}), "1099511627776");
}

TEST_CASE("wrong dtypes and undefined tensors are refused", "[ops]") {
  const Tensor a = zeros({2, 2}), wide = zeros({2, 2}, DType::f64);
  CHECK_REJECTS(a * wide, "f32", "f64");
  CHECK_REJECTS(matmul(a, wide), "matmul", "f32", "f64");
  CHECK_REJECTS(concatenate({a, wide}, 0), "concatenate", "f32", "f64");
  CHECK_REJECTS(exp(indices({1})), "exp", "i32");
  CHECK_REJECTS(gather(a, a), "gather", "i32");
  CHECK_REJECTS(indices({1}).set_requires_grad(), "i32");
  CHECK_REJECTS(a.values<double>(), "f32", "f64");
  CHECK_REJECTS(a + Tensor(), "undefined");
  CHECK_REJECTS(sum(Tensor()), "undefined");
  CHECK_REJECTS(Tensor().backward(), "undefined");
}

}  // namespace
}  // namespace polyad::testing
