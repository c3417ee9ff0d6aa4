// Softmax and its logarithm. ops/reduction.cpp has the formulas.
#include "backend/cpu/simd/fused/softmax.hpp"

#include "backend/fused_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// An exponential costs about as much as moving this many elements.
constexpr Index cost = 2;

void forward(const Softmax& job, const float* x, float* y) {
  for_each_piece(job.rows, cost * job.length, [&](Index first, Index rows) {
    for (Index row = first; row < first + rows; ++row)
      softmax_row(job.length, job.is_log, x + row * job.length, y + row * job.length);
  });
}

void log_softmax_row_gradient(Index length, const float* y, const float* dy, float* dx) {
  const float total = row_sum(length, [&](Index i, auto access) { return access.load(dy + i); });
  for_each_vector<float>(length, [&](Index i, auto access) {
    access.store(dx + i, access.load(dy + i) - exp_nonpositive(access.load(y + i)) * total);
  });
}

void backward(const Softmax& job, const float* y, const float* dy, float* dx) {
  const Index length = job.length;
  for_each_piece(job.rows, cost * length, [&](Index first, Index rows) {
    for (Index i = first * length; i < (first + rows) * length; i += length) {
      job.is_log ? log_softmax_row_gradient(length, y + i, dy + i, dx + i)
                 : softmax_row_gradient(length, 1, y + i, dy + i, dx + i);
    }
  });
}

}  // namespace

void softmax_row(Index length, bool is_log, const float* x, float* y) {
  using V = Vector<float>;
  constexpr float most = std::numeric_limits<float>::max();
  const auto greater = [](auto a, auto b) { return a > b ? a : b; };
  V peaks = broadcast(-most);
  for_each_vector<float>(length, [&](Index i, auto access) {
    peaks = greater(access.mask(access.load(x + i), peaks), peaks);
  });
  const float peak = fold(peaks, greater), shift = peak < most ? peak : most;
  const float total = row_sum(length, [&](Index i, auto access) {
    const V shifted = access.load(x + i) - shift;
    const V weight = shifted > 0 ? shifted : exp_nonpositive(shifted);  // Only infinity is above 0.
    access.store(y + i, is_log ? shifted : weight);
    return weight;
  });
  const float factor = is_log ? 1 : 1 / total, offset = is_log ? log(broadcast(total))[0] : 0;
  for_each_vector<float>(length, [&](Index i, auto access) {
    access.store(y + i, access.load(y + i) * factor - offset);
  });
}

const SoftmaxKernels* fused_softmax() {
  static constexpr SoftmaxKernels kernels{forward, backward};
  return &kernels;
}

}  // namespace polyad::POLYAD_ISA
