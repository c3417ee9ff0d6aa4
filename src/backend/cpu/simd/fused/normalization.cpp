// Layer and RMS norm, with vectors along each row. With z the standardised x, and g = dy scale, the
// gradient is
//
//   dx = (g - mean(g) - z mean(g z)) / deviation
//
// where the means are over the row, and mean(g) is left out if x was not centred.
#include "backend/cpu/simd/fused/group_norm.hpp"
#include "backend/cpu/simd/passes.hpp"
#include "backend/fused_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

using V = Vector<float>;

void normalize_row(const SampleNorm& norm, const float* x, const float* scale, const float* shift,
                   float* moments, float* y) {
  const Index length = norm.channels;
  const float share = 1 / static_cast<float>(length);
  // Taking the first element off keeps the sum small, and makes the mean of equal values exact.
  const float mean = !norm.centres ? 0 : x[0] + share * row_sum(length, [&](Index i, auto access) {
                                                  return access.load(x + i) - x[0];
                                                });
  const float variance = share * row_sum(length, [&](Index i, auto access) {
                           const V centred = access.load(x + i) - mean;
                           return centred * centred;
                         });
  const float inverse = inverse_deviation(norm, variance);
  for_each_vector<float>(length, [&](Index i, auto access) {
    access.store(y + i, (access.load(x + i) - mean) * inverse * access.load(scale + i) +
                            access.load(shift + i));
  });
  moments[0] = mean;
  moments[1] = inverse;
}

// Adds the row's part of the scale's and the shift's gradients to sums [2, channels].
void row_gradient(const SampleNorm& norm, const float* x, const float* scale, const float* moments,
                  const float* dy, float* dx, float* sums) {
  const Index length = norm.channels;
  const float share = 1 / static_cast<float>(length), mean = moments[0], inverse = moments[1];
  const auto z = [=](Index i, auto access) { return (access.load(x + i) - mean) * inverse; };
  const auto g = [=](Index i, auto access) { return access.load(dy + i) * access.load(scale + i); };
  const float mean_g = norm.centres ? share * row_sum(length, g) : 0;
  const float mean_gz =
      share * row_sum(length, [&](Index i, auto access) { return g(i, access) * z(i, access); });
  for_each_vector<float>(length, [&](Index i, auto access) {
    const V standard = z(i, access), incoming = access.load(dy + i);
    access.store(dx + i, inverse * (g(i, access) - mean_g - standard * mean_gz));
    access.store(sums + i, access.load(sums + i) + incoming * standard);
    access.store(sums + length + i, access.load(sums + length + i) + incoming);
  });
}

bool is_by_rows(const SampleNorm& norm) { return norm.pixels == 1 && norm.groups == 1; }

void forward(const SampleNorm& norm, const float* x, const float* scale, const float* shift,
             float* moments, float* y) {
  if (!is_by_rows(norm)) return normalize_groups(norm, x, scale, shift, moments, y);
  const Index length = norm.channels;
  for_each_piece(norm.samples, length, [&](Index first, Index rows) {
    for (Index row = first; row < first + rows; ++row)
      normalize_row(norm, x + row * length, scale, shift, moments + 2 * row, y + row * length);
  });
}

void backward(const SampleNorm& norm, const float* x, const float* scale, const float* moments,
              const float* dy, const NormalizationGradients& out) {
  const Index length = norm.channels, together = larger(piece_size / length, 1);
  const Scratch<float> totals(2 * length);
  auto* const dx = static_cast<float*>(out.x);
  const auto add_rows = [&](Index term, float* sums, bool accumulate, int /*worker*/) {
    if (!accumulate) zero_run(sums, 2 * length);
    for (Index row = term * together; row < smaller((term + 1) * together, norm.samples); ++row)
      row_gradient(norm, x + row * length, scale, moments + 2 * row, dy + row * length,
                   dx + row * length, sums);
  };
  if (is_by_rows(norm)) {
    PartialSums<float>(2 * length, divide_up(norm.samples, together), /*terms_are_parallel=*/false)
        .compute(totals.get(), add_rows);
  } else {
    groups_gradient(norm, x, scale, moments, dy, dx, totals.get());
  }
  copy_run(totals.get(), length, static_cast<float*>(out.scale));
  copy_run(totals.get() + length, length, static_cast<float*>(out.shift));
}

}  // namespace

const NormKernels* fused_norm() {
  static constexpr NormKernels kernels{forward, backward};
  return &kernels;
}

}  // namespace polyad::POLYAD_ISA
