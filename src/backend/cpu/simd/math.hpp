// Elementary functions of vectors, good to a few units in the last place.
#pragma once

#include <limits>

#include "backend/cpu/simd/vector.hpp"

namespace polyad::POLYAD_ISA {

template <class T>
struct Format {
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
  static constexpr T smallest_normal = std::numeric_limits<T>::min();
  /// Adding this rounds a number to an integer, and leaves that integer in the lowest bits.
  static constexpr T rounder = T{3} * (IntegerFor<T>{1} << (fraction_bits - 1));
  /// log 2 in two parts. The first is so short that its product with an exponent is exact.
  static constexpr T log2_high = T{355} / 512;
  static constexpr T log2_low = static_cast<T>(-2.1219444005469058277e-4);
};

template <class V>
POLYAD_INLINE Bits<Lane<V>> bits_of(V x) {
  return __builtin_bit_cast(Bits<Lane<V>>, x);
}

template <class T>
POLYAD_INLINE Vector<T> from_bits(Bits<T> bits) {
  return __builtin_bit_cast(Vector<T>, bits);
}

template <class V>
POLYAD_INLINE V abs(V x) {
  using T = Lane<V>;
  return from_bits<T>(bits_of(x) & ~bits_of(broadcast(T{-0.0})));
}

template <class V>
POLYAD_INLINE auto is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// These pass a NaN on from either side.
template <class V>
POLYAD_INLINE V maximum(V a, V b) {
  return (a >= b || is_nan(a)) ? a : b;
}

template <class V>
POLYAD_INLINE V minimum(V a, V b) {
  return (a <= b || is_nan(a)) ? a : b;
}

template <class V>
POLYAD_INLINE V sqrt(V x) {
  V root{};
  for (Index lane = 0; lane < lanes<Lane<V>>; ++lane) {
    if constexpr (sizeof(Lane<V>) == 4) {
      root[lane] = __builtin_sqrtf(x[lane]);
    } else {
      root[lane] = __builtin_sqrt(x[lane]);
    }
  }
  return root;
}

/// A slope of 0 gives 0 even for an infinite x.
template <class V>
POLYAD_INLINE V leak(V x, Lane<V> slope) {
  return broadcast(slope) != 0 ? x * slope : V{};
}

template <class V>
POLYAD_INLINE V rectify(V x, Lane<V> negative_slope) {
  return x <= 0 ? leak(x, negative_slope) : x;
}

/// exp(x) = 2^n (1 + excess), with n the integer nearest to x / log 2.
template <class T>
struct Exponential {
  Bits<T> n;
  Vector<T> excess;

  POLYAD_INLINE explicit Exponential(Vector<T> x) {
    using F = Format<T>;
    const Vector<T> shifted = x * static_cast<T>(1.4426950408889634074) + F::rounder;
    const Vector<T> whole = shifted - F::rounder;
    const Vector<T> rest = x - whole * F::log2_high - whole * F::log2_low;
    n = bits_of(shifted) - bits_of(broadcast(F::rounder));
    // Taylor's series by Horner's rule. |rest| <= 0.35, so this many terms reach full precision.
    constexpr int terms = sizeof(T) == 4 ? 7 : 13;
    double coefficient = 1;
    POLYAD_UNROLL for (int k = 2; k <= terms; ++k) coefficient /= k;
    Vector<T> series = broadcast(static_cast<T>(coefficient));
    POLYAD_UNROLL for (int k = terms; k > 1; --k) {
      coefficient *= k;
      series = series * rest + static_cast<T>(coefficient);
    }
    excess = series * rest;
  }
};

template <class T>
POLYAD_INLINE Vector<T> power_of_two(Bits<T> n) {
  return from_bits<T>((n + Format<T>::exponent_bias) << Format<T>::fraction_bits);
}

/// exp(x) for x <= 0. Results too small to be normal numbers are zero.
template <class V>
POLYAD_INLINE V exp_nonpositive(V x) {
  using T = Lane<V>;
  constexpr T lowest = sizeof(T) == 4 ? -87 : -708;
  const Exponential<T> parts(x < lowest ? broadcast(lowest) : x);
  const V scale = power_of_two<T>(parts.n);
  return x < lowest ? V{} : scale * parts.excess + scale;
}

template <class V>
POLYAD_INLINE V exp(V x) {
  using T = Lane<V>;
  constexpr T limit = sizeof(T) == 4 ? 110 : 760;  // Past both overflow and underflow.
  x = x < -limit ? broadcast(-limit) : x;
  const Exponential<T> parts(x > limit ? broadcast(limit) : x);
  // 2^n in two factors, as it may not be a normal number itself.
  const Bits<T> half = parts.n >> 1;
  return (1 + parts.excess) * power_of_two<T>(half) * power_of_two<T>(parts.n - half);
}

/// log(1 + x) for x in [-0.3, 1], as 2 atanh(s) = 2 (s + s^3 / 3 + ...) with s = x / (2 + x).
template <class V, int Terms = sizeof(Lane<V>) == 4 ? 7 : 16>
POLYAD_INLINE V log1p_near_zero(V x) {
  using T = Lane<V>;
  const V s = x / (2 + x);
  const V square = s * s;
  V series = broadcast(T{2} / (2 * Terms - 1));
  POLYAD_UNROLL for (int k = Terms - 1; k > 0; --k) series =
      series * square + T{2} / static_cast<T>(2 * k - 1);
  return series * s;
}

template <class V>
POLYAD_INLINE V log(V x) {
  using T = Lane<V>;
  using F = Format<T>;
  // x = 2^n m with m in [0.7, 1.4). Subnormal numbers are first scaled up.
  const auto is_tiny = x < F::smallest_normal;
  const V normal = is_tiny ? abs(x) * static_cast<T>(IntegerFor<T>{1} << F::fraction_bits) : abs(x);
  const Bits<T> n = (bits_of(normal) - bits_of(broadcast(static_cast<T>(0.7)))) >> F::fraction_bits;
  const V m = from_bits<T>(bits_of(normal) - (n << F::fraction_bits));
  const V whole =
      from_bits<T>(bits_of(broadcast(F::rounder)) + n - (is_tiny & F::fraction_bits)) - F::rounder;
  constexpr int terms = sizeof(T) == 4 ? 5 : 11;
  const V result = whole * F::log2_high + (log1p_near_zero<V, terms>(m - 1) + whole * F::log2_low);
  const V at_most_zero = x == 0 ? broadcast(-F::infinity) : broadcast(F::not_a_number);
  return x > 0 ? (x < F::infinity ? result : x) : at_most_zero;
}

template <class V>
POLYAD_INLINE V sigmoid(V x) {
  const V small = exp_nonpositive(-abs(x));
  return (x > 0 ? broadcast(Lane<V>{1}) : small) / (1 + small);
}

template <class V>
POLYAD_INLINE V softplus(V x) {
  return (x > 0 ? x : V{}) + log1p_near_zero(exp_nonpositive(-abs(x)));
}

/// tanh|x| = -e / (2 + e) with e = exp(-2|x|) - 1, which is computed without cancellation.
template <class V>
POLYAD_INLINE V tanh(V x) {
  using T = Lane<V>;
  const V size = abs(x);
  const Exponential<T> parts(-2 * (size > 20 ? broadcast(T{20}) : size));
  const V scale = power_of_two<T>(parts.n);
  const V e = scale * parts.excess + (scale - 1);
  const V result = e / (2 + e);
  return x > 0 ? -result : result;
}

/// `size`, which is not negative, with the sign of x.
template <class V>
POLYAD_INLINE V with_sign_of(V x, V size) {
  return from_bits<Lane<V>>(bits_of(size) | (bits_of(x) ^ bits_of(abs(x))));
}

/// To the nearest integer, and to the even one at a tie. A number this large has no fraction.
template <class V>
POLYAD_INLINE V round(V x) {
  using T = Lane<V>;
  constexpr auto large = static_cast<T>(IntegerFor<T>{1} << Format<T>::fraction_bits);
  const V size = abs(x);
  return size < large ? with_sign_of(x, (size + large) - large) : x;
}

/// Where sine() holds.
inline constexpr double largest_angle = 1e5;

/// x - n pi / 2 for a whole n, with pi / 2 in three parts. The products of the first two must be
/// exact: they are within a fused multiply-add, and otherwise in f64, since those parts are short.
template <class V>
POLYAD_INLINE V less_quarter_turns(V x, V n) {
#ifdef __FMA__
  if constexpr (sizeof(Lane<V>) == 4) {
    const auto less = [n](V from, float part) {
      for (Index lane = 0; lane < lanes<float>; ++lane)
        from[lane] = __builtin_fmaf(-n[lane], part, from[lane]);
      return from;
    };
    return less(less(less(x, 0x1.921fb6p+0F), -0x1.777a5cp-25F), -0x1.ee59dap-50F);
  }
#endif
  using Wide = Vector<double, lanes<Lane<V>> * sizeof(double)>;
  const Wide turns = __builtin_convertvector(n, Wide);
  return __builtin_convertvector(__builtin_convertvector(x, Wide) - turns * 0x1.921fb544p+0 -
                                     turns * 0x1.0b4611a6p-34 - turns * 0x1.3198a2e037073p-69,
                                 V);
}

/// sin(x + Quarters pi / 2). x is n quarter turns and a rest of at most an eighth, whose sine and
/// cosine come from Taylor's series.
template <int Quarters, class V>
POLYAD_INLINE V sine(V x) {
  using T = Lane<V>;
  const V shifted = x * static_cast<T>(0.63661977236758134308) + Format<T>::rounder;
  const V rest = less_quarter_turns(x, shifted - Format<T>::rounder), square = rest * rest;
  constexpr int degree = sizeof(T) == 4 ? 8 : 16;
  double factorial = 1;
  POLYAD_UNROLL for (int k = 2; k <= degree; ++k) factorial *= k;
  V odd = broadcast(static_cast<T>(1 / (factorial * (degree + 1)))),
    even = broadcast(static_cast<T>(1 / factorial));
  POLYAD_UNROLL for (int k = degree; k > 0; k -= 2) {
    odd = static_cast<T>(k / factorial) - odd * square;
    factorial /= k * (k - 1);
    even = static_cast<T>(1 / factorial) - even * square;
  }
  const Bits<T> quarter = bits_of(shifted) + Quarters;
  const V value = (quarter & 1) != 0 ? even : odd * rest;
  return (quarter & 2) != 0 ? -value : value;
}

/// erfc(x) / exp(-x^2) for x from 0 to 10. The polynomial is a least-squares fit, good to 2e-7.
POLYAD_INLINE Vector<float> scaled_erfc(Vector<float> x) {
  constexpr float coefficients[] = {-0.0601087064F, 0.289446115F,   -0.496829569F,
                                    0.288515151F,   -0.0333990194F, 0.205360427F,
                                    0.242479384F,   0.282453835F,   0.282082349F};
  const Vector<float> t = 2 / (2 + x);
  Vector<float> series{};
  POLYAD_UNROLL for (const float coefficient : coefficients) series = series * t + coefficient;
  return series * t;
}

/// Near 0, 1 - erfc would cancel, so there it is Taylor's series.
POLYAD_INLINE Vector<float> erf(Vector<float> x) {
  const Vector<float> size = abs(x), square = x * x;
  Vector<float> series{};
  float factorial = 40320;
  POLYAD_UNROLL for (int k = 8; k >= 0; --k) {
    series = 1.1283791671F / (factorial * static_cast<float>(2 * k + 1)) - series * square;
    factorial /= static_cast<float>(k > 0 ? k : 1);
  }
  return size < 0.9F ? series * x
                     : with_sign_of(x, 1 - exp_nonpositive(-square) * scaled_erfc(size));
}

}  // namespace polyad::POLYAD_ISA
