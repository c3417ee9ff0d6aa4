// The Bernoulli loss and the Adam update.
#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/reduction.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

template <class T>
struct BernoulliTerm {
  In<T> logits;
  In<T> targets;
  POLYAD_KERNEL Values<T> operator()(Index /*outer*/, Index i, Index /*inner*/) const {
    const T logit = logits[i];
    return {Formulas<T>::softplus(logit) - logit * targets[i]};
  }
};

template <class T>
struct StoreLoss {
  Out<T> out;
  T factor;
  POLYAD_KERNEL void operator()(Index i, const Values<T>& sum) const {
    out[i] = factor * sum.at[0];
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

// The updates of as many parameters as a kernel's arguments can describe, laid end to end.
template <class T>
class AdamStep {
 public:
  explicit AdamStep(const AdamRates& rates)
      : beta1_(static_cast<T>(rates.beta1)),
        beta2_(static_cast<T>(rates.beta2)),
        rest1_(static_cast<T>(1 - rates.beta1)),
        rest2_(static_cast<T>(1 - rates.beta2)),
        epsilon_(static_cast<T>(rates.epsilon)) {}

  void add(const AdamUpdate& update) {
    parts_[count_] = {size_,
                      update.gradient,
                      update.parameter,
                      update.mean,
                      update.square,
                      static_cast<T>(update.step),
                      static_cast<T>(update.root_correction),
                      static_cast<T>(update.decay)};
    size_ += update.count;
    if (++count_ == most_parts) flush();
  }

  void flush() {
    launch(size_, *this);
    size_ = count_ = 0;
  }

  POLYAD_KERNEL void operator()(Index element) const {
    int found = 0;
    for (int step = 64; step > 0; step /= 2) {
      if (found + step < count_ && parts_[found + step].start <= element) found += step;
    }
    const Part& part = parts_[found];
    const Index i = element - part.start;
    const T gradient = part.gradients[i];
    const T mean = beta1_ * part.means[i] + rest1_ * gradient;
    const T square = beta2_ * part.squares[i] + rest2_ * gradient * gradient;
    const T parameter = part.parameters[i];
    part.means[i] = mean;
    part.squares[i] = square;
    part.parameters[i] = parameter * part.decay -
                         part.step * mean / (std::sqrt(square) * part.root_correction + epsilon_);
  }

 private:
  struct Part {
    Index start;
    In<T> gradients;
    Out<T> parameters, means, squares;
    T step, root_correction, decay;
  };
  static constexpr Index most_parts = 4000 / sizeof(Part);

  T beta1_, beta2_, rest1_, rest2_, epsilon_;
  Index size_ = 0, count_ = 0;
  Part parts_[most_parts] = {};  // Last, since g++ 12 misplaces the padding that follows an array.
};

}  // namespace

void DeviceBackend::bernoulli_loss(DType dtype, Index count, double factor, const void* logits,
                                   const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    reduce_terms<T>(Reducer::sum, {1, count, 1}, BernoulliTerm<T>{logits, targets},
                    StoreLoss<T>{out, static_cast<T>(factor)});
  });
}

void DeviceBackend::bernoulli_gradient(DType dtype, Index count, double factor,
                                       const void* loss_gradient, const void* logits,
                                       const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    launch(count,
           BernoulliGradient<T>{static_cast<T>(factor), loss_gradient, logits, targets, out});
  });
}

void DeviceBackend::adam(const AdamRates& rates, std::span<const AdamUpdate> updates) const {
  for (const DType dtype : {DType::f32, DType::f64}) {
    with_real_type(dtype, [&]<class T>(T) {
      AdamStep<T> step(rates);
      for (const AdamUpdate& update : updates) {
        if (update.dtype == dtype) step.add(update);
      }
      step.flush();
    });
  }
}

}  // namespace polyad::POLYAD_INSTANCE
