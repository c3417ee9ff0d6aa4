// Plain kernels with one constant or one sum per channel: bias, rectifier and batch norm.
#include "backend/backend.hpp"
#include "backend/formulas.hpp"

namespace polyad {
namespace {

// Calls visit(offset) for each element of one channel.
template <class Visit>
void for_each_in_channel(const Channels& layout, Index channel, const Visit& visit) {
  for (Index row = 0; row < layout.rows; ++row) visit(row * layout.channels + channel);
}

// The constants of one channel of a Normalization.
template <class T>
struct ChannelNorm {
  ChannelNorm(const Normalization& norm, Index channel)
      : mean(static_cast<const T*>(norm.mean)[channel]),
        inverse_deviation(static_cast<const T*>(norm.inverse_deviation)[channel]),
        scale(static_cast<const T*>(norm.scale)[channel]),
        shift(static_cast<const T*>(norm.shift)[channel]) {}

  double standardized(double x) const { return (x - mean) * inverse_deviation; }
  double affine(double x) const { return standardized(x) * scale + shift; }

  double mean, inverse_deviation, scale, shift;
};

}  // namespace

// values [rows, channels], in place
void Backend::apply_epilogue(const Channels& layout, const Epilogue& epilogue, void* values) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    T* data = static_cast<T*>(values);
    for (Index channel = 0; channel < layout.channels; ++channel) {
      const double bias = epilogue.bias ? static_cast<const T*>(epilogue.bias)[channel] : 0;
      for_each_in_channel(layout, channel, [&](Index i) {
        data[i] = static_cast<T>(formulas::rectify(data[i] + bias, epilogue.negative_slope));
      });
    }
  });
}

// result, gradient [rows, channels] -> out [rows, channels], bias_gradient [channels]
void Backend::rectifier_gradient(const Channels& layout, double negative_slope, const void* result,
                                 const void* gradient, void* out, void* bias_gradient) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    for (Index channel = 0; channel < layout.channels; ++channel) {
      double total = 0;
      for_each_in_channel(layout, channel, [&](Index i) {
        const double slope = static_cast<const T*>(result)[i] > 0 ? 1 : negative_slope;
        const double passed = formulas::leak(static_cast<const T*>(gradient)[i], slope);
        static_cast<T*>(out)[i] = static_cast<T>(passed);
        total += passed;
      });
      if (bias_gradient) static_cast<T*>(bias_gradient)[channel] = static_cast<T>(total);
    }
  });
}

// x [rows, channels] -> mean, variance [channels]
void Backend::channel_moments(const Channels& layout, const void* x, void* mean,
                              void* variance) const {
  const auto rows = static_cast<double>(layout.rows);
  with_real_type(layout.dtype, [&]<class T>(T) {
    const T* data = static_cast<const T*>(x);
    for (Index channel = 0; channel < layout.channels; ++channel) {
      double total = 0;
      for_each_in_channel(layout, channel, [&](Index i) { total += data[i]; });
      const double centre = total / rows;
      double squares = 0;
      for_each_in_channel(layout, channel,
                          [&](Index i) { squares += (data[i] - centre) * (data[i] - centre); });
      static_cast<T*>(mean)[channel] = static_cast<T>(centre);
      static_cast<T*>(variance)[channel] = static_cast<T>(squares / rows);
    }
  });
}

// x [rows, channels] -> out [rows, channels]
void Backend::normalize(const Normalization& norm, const void* x, void* out) const {
  with_real_type(norm.layout.dtype, [&]<class T>(T) {
    for (Index channel = 0; channel < norm.layout.channels; ++channel) {
      const ChannelNorm<T> constants(norm, channel);
      for_each_in_channel(norm.layout, channel, [&](Index i) {
        const double value = constants.affine(static_cast<const T*>(x)[i]);
        static_cast<T*>(out)[i] = static_cast<T>(formulas::rectify(value, norm.negative_slope));
      });
    }
  });
}

// With g the gradient before the rectifier and s the standardised input:
//   d shift = sum(g)     d scale = sum(g s)     dx = scale / deviation (g - mean(g) - s mean(g s))
// The last two terms are the paths through the batch's own mean and variance.
void Backend::normalize_gradient(const Normalization& norm, bool own_moments, const void* x,
                                 const void* gradient, const NormalizationGradients& out) const {
  const double per_row = own_moments ? 1 / static_cast<double>(norm.layout.rows) : 0;
  with_real_type(norm.layout.dtype, [&]<class T>(T) {
    const T* input = static_cast<const T*>(x);
    for (Index channel = 0; channel < norm.layout.channels; ++channel) {
      const ChannelNorm<T> constants(norm, channel);
      const auto passed = [&](Index i) {
        const double slope = constants.affine(input[i]) > 0 ? 1 : norm.negative_slope;
        return formulas::leak(static_cast<const T*>(gradient)[i], slope);
      };
      double shift_gradient = 0;
      double scale_gradient = 0;
      for_each_in_channel(norm.layout, channel, [&](Index i) {
        shift_gradient += passed(i);
        scale_gradient += passed(i) * constants.standardized(input[i]);
      });
      for_each_in_channel(norm.layout, channel, [&](Index i) {
        const double through_moments =
            per_row * (shift_gradient + constants.standardized(input[i]) * scale_gradient);
        static_cast<T*>(out.x)[i] = static_cast<T>(constants.scale * constants.inverse_deviation *
                                                   (passed(i) - through_moments));
      });
      static_cast<T*>(out.shift)[channel] = static_cast<T>(shift_gradient);
      static_cast<T*>(out.scale)[channel] = static_cast<T>(scale_gradient);
    }
  });
}

}  // namespace polyad
