// The fused kernels: biases, rectifiers, batch norm, the Bernoulli loss and Adam.
#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/reduction.hpp"
#include "backend/formulas.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Adapts function(offset, channel) to sum_terms().
template <class Function>
struct ChannelTerm {
  Index channels;
  Function function;
  POLYAD_KERNEL auto operator()(Index /*outer*/, Index row, Index channel) const {
    return function(row * channels + channel, channel);
  }
};

// out[channel] = the sum of function(offset, channel) over the rows of a [rows, channels] array.
template <class T, class Function>
void sum_channels(const Channels& layout, const Function& function, void* out) {
  sum_terms({1, layout.rows, layout.channels}, ChannelTerm<Function>{layout.channels, function},
            static_cast<T*>(out));
}

template <class Function>
struct ChannelBody {
  Index channels;
  Function function;
  POLYAD_KERNEL void operator()(Index i) const { function(i, i % channels); }
};

// Calls function(offset, channel) for each element of a [rows, channels] array.
template <class Function>
void map_channels(const Channels& layout, const Function& function) {
  launch(layout.rows * layout.channels, ChannelBody<Function>{layout.channels, function});
}

template <class T>
struct AddAndRectify {
  In<T> bias;
  T negative_slope;
  Out<T> values;
  POLYAD_KERNEL void operator()(Index i, Index channel) const {
    const T value = values[i];
    values[i] =
        Formulas<T>::rectify(bias.is_null() ? value : value + bias[channel], negative_slope);
  }
};

template <class T>
struct RectifierGradient {
  T negative_slope;
  In<T> result;
  In<T> gradient;
  Out<T> out;
  POLYAD_KERNEL T operator()(Index i, Index /*channel*/) const {
    const T passed = Formulas<T>::leak(gradient[i], result[i] > 0 ? 1 : negative_slope);
    out[i] = passed;
    return passed;
  }
};

template <class T>
struct Deviation {
  In<T> x;
  In<T> centre;
  bool squared;
  POLYAD_KERNEL T operator()(Index i, Index channel) const {
    const T deviation = x[i] - centre[channel];
    return squared ? deviation * deviation : deviation;
  }
};

template <class T>
struct Average {
  T rows;
  In<T> origin;  // May be null.
  Out<T> sums;
  POLYAD_KERNEL void operator()(Index channel) const {
    const T total = sums[channel];
    sums[channel] = total / rows + (origin.is_null() ? 0 : origin[channel]);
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
struct ParameterGradient {
  Norm<T> norm;
  In<T> gradient;
  bool of_scale;  // Or else of the shift.
  POLYAD_KERNEL T operator()(Index i, Index channel) const {
    const T standard = norm.standardized(i, channel);
    return norm.passed(gradient[i], standard, channel) * (of_scale ? standard : 1);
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

template <class T>
struct BernoulliTerm {
  In<T> logits;
  In<T> targets;
  POLYAD_KERNEL T operator()(Index /*outer*/, Index i, Index /*inner*/) const {
    const T logit = logits[i];
    return Formulas<T>::softplus(logit) - logit * targets[i];
  }
};

template <class T>
struct BernoulliGradient {
  T factor;
  In<T> loss_gradient;
  In<T> logits;
  In<T> targets;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    out[i] = factor * loss_gradient[0] * (Formulas<T>::sigmoid(logits[i]) - targets[i]);
  }
};

template <class T>
struct AdamStep {
  explicit AdamStep(const AdamUpdate& update)
      : gradients(update.gradient),
        parameters(update.parameter),
        means(update.mean),
        squares(update.square),
        beta1(static_cast<T>(update.beta1)),
        beta2(static_cast<T>(update.beta2)),
        rest1(static_cast<T>(1 - update.beta1)),
        rest2(static_cast<T>(1 - update.beta2)),
        step(static_cast<T>(update.step)),
        root_correction(static_cast<T>(update.root_correction)),
        epsilon(static_cast<T>(update.epsilon)),
        decay(static_cast<T>(update.decay)) {}

  POLYAD_KERNEL void operator()(Index i) const {
    const T gradient = gradients[i];
    const T mean = beta1 * means[i] + rest1 * gradient;
    const T square = beta2 * squares[i] + rest2 * gradient * gradient;
    const T parameter = parameters[i];
    means[i] = mean;
    squares[i] = square;
    parameters[i] =
        parameter * decay - step * mean / (std::sqrt(square) * root_correction + epsilon);
  }

  In<T> gradients;
  Out<T> parameters, means, squares;
  T beta1, beta2, rest1, rest2, step, root_correction, epsilon, decay;
};

}  // namespace

void DeviceBackend::apply_epilogue(const Channels& layout, const Epilogue& epilogue,
                                   void* values) const {
  if (epilogue.bias == nullptr && epilogue.negative_slope == 1) return;
  with_real_type(layout.dtype, [&]<class T>(T) {
    map_channels(layout,
                 AddAndRectify<T>{epilogue.bias, static_cast<T>(epilogue.negative_slope), values});
  });
}

void DeviceBackend::rectifier_gradient(const Channels& layout, double negative_slope,
                                       const void* result, const void* gradient, void* out,
                                       void* bias_gradient) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const RectifierGradient<T> pass{static_cast<T>(negative_slope), result, gradient, out};
    if (bias_gradient == nullptr) return map_channels(layout, pass);
    sum_channels<T>(layout, pass, bias_gradient);
  });
}

// The first row is subtracted before summing, so that a mean far from zero keeps its precision.
void DeviceBackend::channel_moments(const Channels& layout, const void* x, void* mean,
                                    void* variance) const {
  with_real_type(layout.dtype, [&]<class T>(T) {
    const auto rows = static_cast<T>(layout.rows);
    sum_channels<T>(layout, Deviation<T>{x, x, false}, mean);
    launch(layout.channels, Average<T>{rows, layout.rows > 0 ? x : nullptr, mean});
    sum_channels<T>(layout, Deviation<T>{x, mean, true}, variance);
    launch(layout.channels, Average<T>{rows, nullptr, variance});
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
    sum_channels<T>(norm.layout, ParameterGradient<T>{constants, gradient, true}, out.scale);
    sum_channels<T>(norm.layout, ParameterGradient<T>{constants, gradient, false}, out.shift);
    map_channels(norm.layout, InputGradient<T>{constants, gradient, out.scale, out.shift,
                                               static_cast<T>(per_row), out.x});
  });
}

void DeviceBackend::bernoulli_loss(DType dtype, Index count, double factor, const void* logits,
                                   const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    sum_terms({1, count, 1}, BernoulliTerm<T>{logits, targets}, static_cast<T*>(out));
  });
  map(dtype, {Unary::affine, factor}, 1, out, out);
}

void DeviceBackend::bernoulli_gradient(DType dtype, Index count, double factor,
                                       const void* loss_gradient, const void* logits,
                                       const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    launch(count,
           BernoulliGradient<T>{static_cast<T>(factor), loss_gradient, logits, targets, out});
  });
}

void DeviceBackend::adam(const AdamUpdate& update) const {
  with_real_type(update.dtype, [&]<class T>(T) { launch(update.count, AdamStep<T>(update)); });
}

}  // namespace polyad::POLYAD_INSTANCE
