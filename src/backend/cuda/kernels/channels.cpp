// Kernels with one constant or one sum per channel: biases, rectifiers and batch norm.
#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/merged.hpp"
#include "backend/cuda/kernels/reduction.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Adapts function(offset, channel) to reduce_terms().
template <class Function>
struct ChannelTerm {
  Index channels;
  Function function;
  POLYAD_KERNEL auto operator()(Index /*outer*/, Index row, Index channel) const {
    return function(row * channels + channel, channel);
  }
};

// Sums function(offset, channel) over the rows of a [rows, channels] array.
template <class T, int Count, class Function, class Finish>
void sum_channels(const Channels& layout, const Function& function, const Finish& finish) {
  reduce_terms<T, Count>(Reducer::sum, {1, layout.rows, layout.channels},
                         ChannelTerm<Function>{layout.channels, function}, finish);
}

template <class Function>
struct ChannelBody {
  Divisor channels;
  Function function;
  POLYAD_KERNEL void operator()(Index i) const { function(i, channels.divide(i).remainder); }
};

// Calls function(offset, channel) for each element of a [rows, channels] array.
template <class Function>
void map_channels(const Channels& layout, const Function& function) {
  launch(layout.rows * layout.channels, ChannelBody<Function>{layout.channels, function});
}

template <class T>
struct RectifierGradient {
  T negative_slope;
  In<T> result;
  In<T> gradient;
  Out<T> out;
  POLYAD_KERNEL Values<T> operator()(Index i, Index /*channel*/) const {
    const T passed = Formulas<T>::leak(gradient[i], result[i] > 0 ? 1 : negative_slope);
    out[i] = passed;
    return {passed};
  }
};

// Both moments come from one pass. mean(x^2) - mean(x)^2 cancels badly when the mean is far from
// zero, so the first row is subtracted, and the sums are in f64.
template <class T>
struct Deviation {
  In<T> x;
  POLYAD_KERNEL Values<double, 2> operator()(Index i, Index channel) const {
    const double deviation = static_cast<double>(x[i]) - x[channel];
    return {deviation, deviation * deviation};
  }
};

template <class T>
struct StoreMoments {
  double rows;
  In<T> x;
  Out<T> mean, variance;
  POLYAD_KERNEL void operator()(Index channel, const Values<double, 2>& sums) const {
    const double offset = sums.at[0] / rows;
    mean[channel] = static_cast<T>(rows > 0 ? x[channel] + offset : offset);
    variance[channel] = static_cast<T>(formulas::maximum(sums.at[1] / rows - offset * offset, 0));
  }
};

template <class T>
struct Norm {
  Norm(const Normalization& norm, const void* input)
      : x(input),
        mean(norm.mean),
        inverse_deviation(norm.inverse_deviation),
        scale(norm.scale),
        shift(norm.shift),
        negative_slope(static_cast<T>(norm.negative_slope)) {}

  POLYAD_KERNEL T standardized(Index i, Index channel) const {
    return (x[i] - mean[channel]) * inverse_deviation[channel];
  }
  POLYAD_KERNEL T affine(T standard, Index channel) const {
    return standard * scale[channel] + shift[channel];
  }
  // A gradient, taken back through the rectifier.
  POLYAD_KERNEL T passed(T gradient, T standard, Index channel) const {
    return Formulas<T>::leak(gradient, affine(standard, channel) > 0 ? 1 : negative_slope);
  }

  In<T> x, mean, inverse_deviation, scale, shift;
  T negative_slope;
};

template <class T>
struct Normalize {
  Norm<T> norm;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i, Index channel) const {
    const T value = norm.affine(norm.standardized(i, channel), channel);
    out[i] = Formulas<T>::rectify(value, norm.negative_slope);
  }
};

template <class T>
struct ParameterGradients {
  Norm<T> norm;
  In<T> gradient;
  POLYAD_KERNEL Values<T, 2> operator()(Index i, Index channel) const {
    const T standard = norm.standardized(i, channel);
    const T passed = norm.passed(gradient[i], standard, channel);
    return {passed * standard, passed};
  }
};

template <class T>
struct StoreParameterGradients {
  Out<T> scale, shift;
  POLYAD_KERNEL void operator()(Index channel, const Values<T, 2>& sums) const {
    scale[channel] = sums.at[0];
    shift[channel] = sums.at[1];
  }
};

// reference/channels.cpp derives this.
template <class T>
struct InputGradient {
  Norm<T> norm;
  In<T> gradient;
  In<T> scale_gradient;
  In<T> shift_gradient;
  T per_row;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i, Index channel) const {
    const T standard = norm.standardized(i, channel);
    const T through_moments =
        per_row * (shift_gradient[channel] + standard * scale_gradient[channel]);
    out[i] = norm.scale[channel] * norm.inverse_deviation[channel] *
             (norm.passed(gradient[i], standard, channel) - through_moments);
  }
};

}  // namespace

void DeviceBackend::apply_epilogue(const Channels& layout, const Epilogue& epilogue,
                                   void* values) const {
  if (epilogue.bias == nullptr && epilogue.negative_slope == 1) return;
  with_real_type(layout.dtype, [&]<class T>(T) {
    launch_or_merge(layout.rows * layout.channels,
                    AddAndRectify<T>{layout.channels, epilogue.bias,
                                     static_cast<T>(epilogue.negative_slope), values});
  });
}

void DeviceBackend::rectifier_gradient(const Channels& layout, double negative_slope,
                                       const void* result, const void* gradient, void* out,
                                       void* bias_gradient) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const RectifierGradient<T> pass{static_cast<T>(negative_slope), result, gradient, out};
    if (bias_gradient == nullptr) return map_channels(layout, pass);
    sum_channels<T, 1>(layout, pass, StoreResult<T>{bias_gradient});
  });
}

void DeviceBackend::channel_moments(const Channels& layout, const void* x, void* mean,
                                    void* variance) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    sum_channels<double, 2>(layout, Deviation<T>{x},
                            StoreMoments<T>{static_cast<double>(layout.rows), x, mean, variance});
  });
}

void DeviceBackend::normalize(const Normalization& norm, const void* x, void* out) const {
  with_real_type(norm.layout.dtype, [&]<class T>(T) {
    map_channels(norm.layout, Normalize<T>{Norm<T>(norm, x), out});
  });
}

void DeviceBackend::normalize_gradient(const Normalization& norm, bool own_moments, const void* x,
                                       const void* gradient,
                                       const NormalizationGradients& out) const {
  const double per_row = own_moments ? 1 / static_cast<double>(norm.layout.rows) : 0;
  with_real_type(norm.layout.dtype, [&]<class T>(T) {
    const Norm<T> constants(norm, x);
    sum_channels<T, 2>(norm.layout, ParameterGradients<T>{constants, gradient},
                       StoreParameterGradients<T>{out.scale, out.shift});
    map_channels(norm.layout, InputGradient<T>{constants, gradient, out.scale, out.shift,
                                               static_cast<T>(per_row), out.x});
  });
}

}  // namespace polyad::POLYAD_INSTANCE
