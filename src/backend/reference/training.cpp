// The plain Bernoulli loss and Adam update.
#include <cmath>

#include "backend/backend.hpp"
#include "backend/formulas.hpp"

namespace polyad {

// logits, targets [count] -> out [1]
void Backend::bernoulli_loss(DType dtype, Index count, double factor, const void* logits,
                             const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    double total = 0;
    for (Index i = 0; i < count; ++i) {
      const double logit = static_cast<const T*>(logits)[i];
      total += formulas::softplus(logit) - logit * static_cast<const T*>(targets)[i];
    }
    *static_cast<T*>(out) = static_cast<T>(factor * total);
  });
}

// loss_gradient [1], logits, targets [count] -> out [count]
void Backend::bernoulli_gradient(DType dtype, Index count, double factor, const void* loss_gradient,
                                 const void* logits, const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    const double weight = factor * *static_cast<const T*>(loss_gradient);
    for (Index i = 0; i < count; ++i) {
      const double probability = formulas::sigmoid(static_cast<const T*>(logits)[i]);
      static_cast<T*>(out)[i] =
          static_cast<T>(weight * (probability - static_cast<const T*>(targets)[i]));
    }
  });
}

void Backend::adam(const AdamRates& rates, std::span<const AdamUpdate> updates) const {
  for (const AdamUpdate& update : updates) {
    with_real_type(update.dtype, [&]<class T>(T) {
      for (Index i = 0; i < update.count; ++i) {
        const double gradient = static_cast<const T*>(update.gradient)[i];
        T& mean = static_cast<T*>(update.mean)[i];
        T& square = static_cast<T*>(update.square)[i];
        T& parameter = static_cast<T*>(update.parameter)[i];
        mean = static_cast<T>(rates.beta1 * mean + (1 - rates.beta1) * gradient);
        square = static_cast<T>(rates.beta2 * square + (1 - rates.beta2) * gradient * gradient);
        const double size = std::sqrt(square) * update.root_correction + rates.epsilon;
        parameter = static_cast<T>(parameter * update.decay - update.step * mean / size);
      }
    });
  }
}

}  // namespace polyad
