// Layer, RMS and group norm. With z the standardised x, and g = dy scale, the gradient is
//
//   dx = (g - mean(g) - z mean(g z)) / deviation
//
// where the means are over a group, and mean(g) is left out if x was not centred.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"
#include "backend/fused_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

using V = Vector<float>;

float inverse_root(double square) { return static_cast<float>(1 / __builtin_sqrt(square)); }

// ---- One pixel and one group: vectors run along a row.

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
  const float inverse = inverse_root(variance + norm.epsilon);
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

// ---- Otherwise, each sample is a batch norm whose channels pool their sums within the groups.

Channels layout_of(const SampleNorm& norm) { return {DType::f32, norm.pixels, norm.channels}; }

void normalize_groups(const SampleNorm& norm, const float* x, const float* scale,
                      const float* shift, float* moments, float* y) {
  const Index size = norm.channels / norm.groups;
  const Scratch<float> scratch(norm.channels, 2);
  float *const means = scratch.of(0), *const spreads = scratch.of(1);
  const CpuBackend backend;
  backend.channel_moments(layout_of(norm), x, means, spreads);
  for (Index first = 0; first < norm.channels; first += size, moments += 2) {
    double mean = 0, variance = 0;
    for (Index c = first; c < first + size; ++c) mean += means[c];
    mean /= static_cast<double>(size);
    for (Index c = first; c < first + size; ++c)
      variance += spreads[c] + (means[c] - mean) * (means[c] - mean);
    moments[0] = static_cast<float>(mean);
    moments[1] = inverse_root(variance / static_cast<double>(size) + norm.epsilon);
    for (Index c = first; c < first + size; ++c) {
      means[c] = moments[0];
      spreads[c] = moments[1];
    }
  }
  backend.normalize({layout_of(norm), means, spreads, scale, shift, 1}, x, y);
}

void groups_gradient(const SampleNorm& norm, const float* x, const float* scale,
                     const float* moments, const float* dy, float* dx, float* sums) {
  const Index channels = norm.channels, size = channels / norm.groups;
  const Repeated<float> means(channels, [&](Index c) { return moments[c / size * 2]; });
  const auto inverse = [&](Index c) { return moments[c / size * 2 + 1]; };
  const Scratch<double> scratch(2 * channels, 2);
  double *const totals = scratch.of(0), *const of_groups = scratch.of(1);
  channel_pass<float, 2>(
      layout_of(norm),
      [=, mean = means.get()](Index i, Index in_period, auto access, auto terms) {
        terms[1] = access.load(dy + i);
        terms[0] = terms[1] * (access.load(x + i) - load(mean + in_period));
      },
      totals);
  zero_run(of_groups, 2 * norm.groups);
  const auto count = static_cast<double>(norm.pixels * size);
  for (Index c = 0; c < channels; ++c) {
    sums[c] += static_cast<float>(totals[c] * inverse(c));
    sums[channels + c] += static_cast<float>(totals[channels + c]);
    of_groups[c / size * 2] += scale[c] * totals[channels + c] / count;
    of_groups[c / size * 2 + 1] += scale[c] * totals[c] * inverse(c) / count;
  }
  const Repeated<float> gains(channels, [&](Index c) { return inverse(c) * scale[c]; });
  const Repeated<float> through_mean(channels,
                                     [&](Index c) { return inverse(c) * of_groups[c / size * 2]; });
  const Repeated<float> through_variance(
      channels, [&](Index c) { return inverse(c) * (inverse(c) * of_groups[c / size * 2 + 1]); });
  channel_pass<float>(layout_of(norm),
                      [=, mean = means.get(), gain = gains.get(), mean_term = through_mean.get(),
                       variance_term = through_variance.get()](Index i, Index in_period,
                                                               auto access, auto /*sums*/) {
                        const V centred = access.load(x + i) - load(mean + in_period);
                        access.store(dx + i, access.load(dy + i) * load(gain + in_period) -
                                                 load(mean_term + in_period) -
                                                 centred * load(variance_term + in_period));
                      });
}

bool is_by_rows(const SampleNorm& norm) { return norm.pixels == 1 && norm.groups == 1; }

void forward(const SampleNorm& norm, const float* x, const float* scale, const float* shift,
             float* moments, float* y) {
  const Index size = norm.pixels * norm.channels;
  const auto normalize = is_by_rows(norm) ? normalize_row : normalize_groups;
  for_each_piece(norm.samples, size, [&](Index first, Index samples) {
    for (Index n = first; n < first + samples; ++n)
      normalize(norm, x + n * size, scale, shift, moments + 2 * n * norm.groups, y + n * size);
  });
}

void backward(const SampleNorm& norm, const float* x, const float* scale, const float* moments,
              const float* dy, const NormalizationGradients& out) {
  const Index channels = norm.channels, size = norm.pixels * channels;
  const Index together = larger(piece_size / size, 1);
  const auto gradient = is_by_rows(norm) ? row_gradient : groups_gradient;
  const Scratch<float> totals(2 * channels);
  PartialSums<float>(2 * channels, divide_up(norm.samples, together),
                     /*terms_are_parallel=*/size >= 8 * piece_size)
      .compute(totals.get(), [&](Index term, float* sums, bool accumulate, int /*worker*/) {
        if (!accumulate) zero_run(sums, 2 * channels);
        for (Index n = term * together; n < smaller((term + 1) * together, norm.samples); ++n) {
          gradient(norm, x + n * size, scale, moments + 2 * n * norm.groups, dy + n * size,
                   static_cast<float*>(out.x) + n * size, sums);
        }
      });
  copy_run(totals.get(), channels, static_cast<float*>(out.scale));
  copy_run(totals.get() + channels, channels, static_cast<float*>(out.shift));
}

}  // namespace

const NormKernels* fused_norm() {
  static constexpr NormKernels kernels{forward, backward};
  return &kernels;
}

}  // namespace polyad::POLYAD_ISA
