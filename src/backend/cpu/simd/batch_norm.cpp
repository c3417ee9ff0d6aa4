// Batch norm in two passes each way. The formulas are in reference/channels.cpp.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// The layer as (x - mean) * gain + shift, followed by the rectifier.
template <class T>
class Constants {
 public:
  explicit Constants(const Normalization& norm)
      : mean_(norm.layout.channels, static_cast<const T*>(norm.mean)),
        gain_(norm.layout.channels,
              [&](Index c) {
                return static_cast<const T*>(norm.scale)[c] *
                       static_cast<const T*>(norm.inverse_deviation)[c];
              }),
        shift_(norm.layout.channels, static_cast<const T*>(norm.shift)),
        slope_(static_cast<T>(norm.negative_slope)) {}

  // Small enough for a pass to hold in registers.
  struct View {
    const T *mean, *gain, *shift;
    T slope;

    POLYAD_INLINE Vector<T> centred(Vector<T> x, Index in_period) const {
      return x - load(mean + in_period);
    }
    POLYAD_INLINE Vector<T> affine(Vector<T> offset, Index in_period) const {
      return offset * load(gain + in_period) + load(shift + in_period);
    }
    POLYAD_INLINE Vector<T> through_rectifier(Vector<T> gradient, Vector<T> offset,
                                              Index in_period) const {
      return affine(offset, in_period) > 0 ? gradient : leak(gradient, slope);
    }
  };
  View view() const { return {mean_.get(), gain_.get(), shift_.get(), slope_}; }

 private:
  Repeated<T> mean_, gain_, shift_;
  T slope_;
};

// x [rows, channels] -> mean, variance [channels], in one pass.
// mean(x^2) - mean(x)^2 cancels badly when the mean is far from zero. So a rough mean, from a few
// rows, is subtracted first.
template <class T>
void moments(const Channels& layout, const T* x, T* mean, T* variance) {
  const Index channels = layout.channels;
  const Index samples = smaller(layout.rows, 17);
  const Repeated<T> guess(channels, [&](Index c) {
    double total = 0;
    for (Index i = 0; i < samples; ++i) total += x[i * layout.rows / samples * channels + c];
    return total / static_cast<double>(samples);
  });
  const Scratch<double> totals(2 * channels);
  channel_pass<T, 2>(
      layout,
      [x, centre = guess.get()](Index i, Index in_period, auto access, auto sums) {
        sums[0] = access.load(x + i) - load(centre + in_period);
        sums[1] = sums[0] * sums[0];
      },
      totals.get());
  const auto rows = static_cast<double>(layout.rows);
  for (Index c = 0; c < channels; ++c) {
    const double offset = totals.get()[c] / rows;
    const double centred_square = totals.get()[channels + c] / rows - offset * offset;
    mean[c] = static_cast<T>(guess.get()[c] + offset);
    variance[c] = static_cast<T>(centred_square < 0 ? 0 : centred_square);
  }
}

// x, gradient [rows, channels] -> out.x [rows, channels], out.scale and out.shift [channels]
template <class T>
void gradients(const Normalization& norm, bool own_moments, const T* x, const T* gradient,
               const NormalizationGradients& out) {
  const Index channels = norm.layout.channels;
  const Constants<T> constants(norm);
  const auto layer = constants.view();
  const Scratch<double> totals(2 * channels);
  channel_pass<T, 2>(
      norm.layout,
      [=](Index i, Index in_period, auto access, auto sums) {
        const Vector<T> offset = layer.centred(access.load(x + i), in_period);
        sums[0] = layer.through_rectifier(access.load(gradient + i), offset, in_period);
        sums[1] = sums[0] * offset;
      },
      totals.get());

  const T* const inverse_deviation = static_cast<const T*>(norm.inverse_deviation);
  T* const shift_gradient = static_cast<T*>(out.shift);
  T* const scale_gradient = static_cast<T*>(out.scale);
  for (Index c = 0; c < channels; ++c) {
    shift_gradient[c] = static_cast<T>(totals.get()[c]);
    scale_gradient[c] = static_cast<T>(totals.get()[channels + c] * inverse_deviation[c]);
  }

  const double per_row = own_moments ? 1 / static_cast<double>(norm.layout.rows) : 0;
  const Repeated<T> through_mean(channels, [&](Index c) { return per_row * shift_gradient[c]; });
  const Repeated<T> through_variance(
      channels, [&](Index c) { return per_row * scale_gradient[c] * inverse_deviation[c]; });
  channel_pass<T>(norm.layout, [=, mean_term = through_mean.get(),
                                variance_term = through_variance.get(),
                                to = static_cast<T*>(out.x)](Index i, Index in_period, auto access,
                                                             auto /*sums*/) {
    const Vector<T> offset = layer.centred(access.load(x + i), in_period);
    const Vector<T> passed = layer.through_rectifier(access.load(gradient + i), offset, in_period);
    access.store(to + i, load(layer.gain + in_period) * (passed - load(mean_term + in_period) -
                                                         offset * load(variance_term + in_period)));
  });
}

}  // namespace

void CpuBackend::channel_moments(const Channels& layout, const void* x, void* mean,
                                 void* variance) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    moments(layout, static_cast<const T*>(x), static_cast<T*>(mean), static_cast<T*>(variance));
  });
}

void CpuBackend::normalize(const Normalization& norm, const void* x, void* out) const {
  with_real_type(norm.layout.dtype, [&]<class T>(T) {
    const Constants<T> constants(norm);
    channel_pass<T>(norm.layout, [layer = constants.view(), from = static_cast<const T*>(x),
                                  to = static_cast<T*>(out)](Index i, Index in_period, auto access,
                                                             auto /*sums*/) {
      const Vector<T> offset = layer.centred(access.load(from + i), in_period);
      access.store(to + i, rectify(layer.affine(offset, in_period), layer.slope));
    });
  });
}

void CpuBackend::normalize_gradient(const Normalization& norm, bool own_moments, const void* x,
                                    const void* gradient, const NormalizationGradients& out) const {
  with_real_type(norm.layout.dtype, [&]<class T>(T) {
    gradients(norm, own_moments, static_cast<const T*>(x), static_cast<const T*>(gradient), out);
  });
}

}  // namespace polyad::POLYAD_ISA
