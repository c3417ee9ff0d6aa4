// The Bernoulli loss and the Adam update, each in one pass.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// The averages of a parameter that gets no gradient decay into subnormal numbers and stay there,
// and arithmetic on those is many times slower.
template <class V>
POLYAD_INLINE V flush_subnormal(V x) {
  return abs(x) < Format<Lane<V>>::smallest_normal ? V{} : x;
}

template <class T>
void update_adam(const AdamRates& rates, const AdamUpdate& update) {
  const auto narrow = [](double value) { return static_cast<T>(value); };
  flat_pass<T>(
      update.count,
      [parameters = static_cast<T*>(update.parameter),
       gradients = static_cast<const T*>(update.gradient), means = static_cast<T*>(update.mean),
       squares = static_cast<T*>(update.square), beta1 = narrow(rates.beta1),
       rest1 = narrow(1 - rates.beta1), beta2 = narrow(rates.beta2),
       rest2 = narrow(1 - rates.beta2), step = narrow(update.step),
       correction = narrow(update.root_correction), epsilon = narrow(rates.epsilon),
       decay = narrow(update.decay)](Index i, auto access) {
        const Vector<T> gradient = access.load(gradients + i);
        const Vector<T> mean = flush_subnormal(beta1 * access.load(means + i) + rest1 * gradient);
        const Vector<T> square =
            flush_subnormal(beta2 * access.load(squares + i) + rest2 * gradient * gradient);
        access.store(means + i, mean);
        access.store(squares + i, square);
        access.store(parameters + i, access.load(parameters + i) * decay -
                                         step * mean / (sqrt(square) * correction + epsilon));
      });
}

}  // namespace

void CpuBackend::bernoulli_loss(DType dtype, Index count, double factor, const void* logits,
                                const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    double total = 0;
    channel_pass<T, 1>(
        {dtype, count, 1},
        [x = static_cast<const T*>(logits), y = static_cast<const T*>(targets)](
            Index i, Index /*in_period*/, auto access, auto sums) {
          const Vector<T> logit = access.load(x + i);
          sums[0] = softplus(logit) - logit * access.load(y + i);
        },
        &total);
    *static_cast<T*>(out) = static_cast<T>(factor * total);
  });
}

void CpuBackend::bernoulli_gradient(DType dtype, Index count, double factor,
                                    const void* loss_gradient, const void* logits,
                                    const void* targets, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    const auto weight = static_cast<T>(factor * *static_cast<const T*>(loss_gradient));
    flat_pass<T>(count, [x = static_cast<const T*>(logits), y = static_cast<const T*>(targets),
                         to = static_cast<T*>(out), weight](Index i, auto access) {
      access.store(to + i, weight * (sigmoid(access.load(x + i)) - access.load(y + i)));
    });
  });
}

void CpuBackend::adam(const AdamRates& rates, std::span<const AdamUpdate> updates) const {
  for (const AdamUpdate& update : updates)
    with_real_type(update.dtype, [&]<class T>(T) { update_adam<T>(rates, update); });
}

}  // namespace polyad::POLYAD_ISA
