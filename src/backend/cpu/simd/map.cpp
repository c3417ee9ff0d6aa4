// Functions of each element, and their gradients. backend/formulas.hpp has the plain formulas.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"
#include "backend/formulas.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// The formula is compiled once, for whole vectors. The end of an array goes through a padded copy.
template <class T>
class Mapper {
 public:
  // `extra` is a second array, which only some formulas read.
  Mapper(const Unary& function, Index count, const void* in, const void* extra, void* out)
      : first_(static_cast<T>(function.first)),
        second_(static_cast<T>(function.second)),
        count_(count),
        in_(static_cast<const T*>(in)),
        extra_(static_cast<const T*>(extra)),
        out_(static_cast<T*>(out)) {}

  // The formula takes (x, extra, first, second), and captures nothing.
  template <class Formula>
  bool operator()(Formula /*formula*/) const {
    run([](Index count, const T* in, const T* extra, T* out, T first, T second) {
      for (Index i = 0; i < count; i += lanes<T>)
        store(out + i, Formula{}(load(in + i), load(extra + i), first, second));
    });
    return true;
  }

 private:
  using Loop = void (*)(Index count, const T* in, const T* extra, T* out, T first, T second);

  [[gnu::noinline]] void run(Loop loop) const {
    const Index whole = count_ / lanes<T> * lanes<T>;
    for_each_piece(whole, 1, [&](Index start, Index count) {
      loop(count, in_ + start, extra_ + start, out_ + start, first_, second_);
    });
    if (whole == count_) return;
    const Part part{count_ - whole};
    T in[lanes<T>], extra[lanes<T>];
    store(in, part.load(in_ + whole));
    store(extra, part.load(extra_ + whole));
    loop(lanes<T>, in, extra, in, first_, second_);
    part.store(out_ + whole, load(in));
  }

  T first_, second_;
  Index count_;
  const T *in_, *extra_;
  T* out_;
};

template <int Quarters, class V>
POLYAD_INLINE V sine_of_any(V x) {
  V y = sine<Quarters>(x);
  const V size = abs(x);
  if (fold(size > static_cast<Lane<V>>(largest_angle), [](auto a, auto b) { return a | b; }) == 0)
    return y;
  for (Index lane = 0; lane < lanes<Lane<V>>; ++lane) {
    if (size[lane] > largest_angle)
      y[lane] =
          static_cast<Lane<V>>(Quarters == 0 ? __builtin_sin(x[lane]) : __builtin_cos(x[lane]));
  }
  return y;
}

template <class V>
POLYAD_INLINE V gelu_gate(V x) {
  return sigmoid(x *
                 (static_cast<Lane<V>>(gelu_linear) + static_cast<Lane<V>>(gelu_cubic) * x * x));
}

template <class V>
POLYAD_INLINE V gated_slope(V x, V gate, V inner) {
  const V spread = gate * (1 - gate);
  return spread != 0 ? gate + x * spread * inner : gate;
}

// The standard normal distribution at x.
struct Normal {
  Vector<float> density, cdf;
  POLYAD_INLINE explicit Normal(Vector<float> x) {
    const Vector<float> bell = exp_nonpositive(-0.5F * x * x);
    const Vector<float> tail = 0.5F * bell * scaled_erfc(abs(x) * 0.70710678119F);
    density = static_cast<float>(normal_peak) * bell;
    cdf = x < 0 ? tail : 1 - tail;
  }
};

// These return false, having done nothing, for a function that has no vector version.
template <class T>
bool map_unary(const Unary& function, const Mapper<T>& run) {
  using V = Vector<T>;
  if constexpr (sizeof(T) == 4) {
    if (function.kind == Unary::erf) return run([](V x, V, T, T) { return erf(x); });
    if (function.kind == Unary::gelu) return run([](V x, V, T, T) { return x * Normal(x).cdf; });
  }
  const auto square = [](V x, V, T, T) { return x * x; };
  switch (function.kind) {
    case Unary::affine: return run([](V x, V, T factor, T offset) { return factor * x + offset; });
    case Unary::divide_by: return run([](V x, V, T divisor, T) { return x / divisor; });
    case Unary::divide_into: return run([](V x, V, T dividend, T) { return dividend / x; });
    case Unary::rectify: return run([](V x, V, T slope, T) { return rectify(x, slope); });
    case Unary::clamp:
      return run([](V x, V, T low, T high) {
        return x < low ? broadcast(low) : x > high ? broadcast(high) : x;
      });
    case Unary::square: return run(square);
    case Unary::within:
      return run(
          [](V x, V, T low, T high) { return ((x >= low) & (x <= high)) ? broadcast(T{1}) : V{}; });
    case Unary::exp: return run([](V x, V, T, T) { return exp(x); });
    case Unary::log: return run([](V x, V, T, T) { return log(x); });
    case Unary::sqrt: return run([](V x, V, T, T) { return sqrt(x); });
    case Unary::abs: return run([](V x, V, T, T) { return abs(x); });
    case Unary::sign:
      return run([](V x, V, T, T) { return abs(x) > 0 ? with_sign_of(x, broadcast(T{1})) : x; });
    case Unary::floor:
      return run([](V x, V, T, T) { return round(x) > x ? round(x) - 1 : round(x); });
    case Unary::round: return run([](V x, V, T, T) { return round(x); });
    case Unary::sin: return run([](V x, V, T, T) { return sine_of_any<0>(x); });
    case Unary::cos: return run([](V x, V, T, T) { return sine_of_any<1>(x); });
    case Unary::tanh: return run([](V x, V, T, T) { return tanh(x); });
    case Unary::sigmoid: return run([](V x, V, T, T) { return sigmoid(x); });
    case Unary::softplus: return run([](V x, V, T, T) { return softplus(x); });
    case Unary::silu: return run([](V x, V, T, T) { return x * sigmoid(x); });
    case Unary::gelu_tanh: return run([](V x, V, T, T) { return x * gelu_gate(x); });
    case Unary::power:
      // The exponents that are common in networks, with those of their derivatives.
      if (function.first == 1) return run([](V x, V, T, T) { return x; });
      if (function.first == 2) return run(square);
      return function.first == 3 && run([](V x, V, T, T) { return x * x * x; });
    default: return false;
  }
}

template <class T>
bool map_chain(const Unary& function, const Mapper<T>& run) {
  using V = Vector<T>;
  if constexpr (sizeof(T) == 4) {
    if (function.kind == Unary::gelu) {
      return run([](V x, V gradient, T, T) {
        const Normal normal(x);
        return gradient * (normal.cdf + x * normal.density);
      });
    }
  }
  switch (function.kind) {
    case Unary::clamp:
      return run([](V x, V gradient, T low, T high) {
        return ((x >= low) & (x <= high)) ? gradient : V{};
      });
    case Unary::square: return run([](V x, V gradient, T, T) { return 2 * gradient * x; });
    case Unary::tanh: return run([](V y, V gradient, T, T) { return gradient * (1 - y * y); });
    case Unary::sigmoid: return run([](V y, V gradient, T, T) { return gradient * (y * (1 - y)); });
    case Unary::silu:
      return run([](V x, V gradient, T, T) {
        return gradient * gated_slope(x, sigmoid(x), broadcast(T{1}));
      });
    case Unary::gelu_tanh:
      return run([](V x, V gradient, T, T) {
        const V inner = static_cast<T>(gelu_linear) + static_cast<T>(3 * gelu_cubic) * x * x;
        return gradient * gated_slope(x, gelu_gate(x), inner);
      });
    default: return false;
  }
}

// A plain formula costs about as much as this many in vectors.
constexpr Index plain_cost = 8;

}  // namespace

void CpuBackend::map(DType dtype, const Unary& function, Index count, const void* in,
                     void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    if (map_unary(function, Mapper<T>(function, count, in, in, out))) return;
    for_each_piece(count, plain_cost, [&](Index first, Index size) {
      Backend::map(dtype, function, size, static_cast<const T*>(in) + first,
                   static_cast<T*>(out) + first);
    });
  });
}

void CpuBackend::map_gradient(DType dtype, const Unary& function, Index count, const void* kept,
                              const void* gradient, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    if (map_chain(function, Mapper<T>(function, count, kept, gradient, out))) return;
    for_each_piece(count, plain_cost, [&](Index first, Index size) {
      Backend::map_gradient(dtype, function, size, static_cast<const T*>(kept) + first,
                            static_cast<const T*>(gradient) + first, static_cast<T*>(out) + first);
    });
  });
}

}  // namespace polyad::POLYAD_ISA
