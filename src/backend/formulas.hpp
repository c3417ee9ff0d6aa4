// Scalar formulas that the plain kernels share with a device's.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "backend/descriptors.hpp"
#include "core/host_device.hpp"

namespace polyad {

/// gelu_tanh(x) = x sigmoid(x (gelu_linear + gelu_cubic x^2)), since (1 + tanh(u)) / 2 = sigmoid(2
/// u).
inline constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double gelu_cubic = 0.044715 * gelu_linear;
/// The standard normal density at 0.
inline constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

POLYAD_HOST_DEVICE inline float intensity_of(std::uint8_t level) {
  return static_cast<float>(level) * (1.0F / 255);
}

template <class T>
struct Formulas {
  /// A slope of 0 gives 0 even for an infinite x.
  POLYAD_HOST_DEVICE static T leak(T x, T slope) { return slope != 0 ? slope * x : 0; }

  POLYAD_HOST_DEVICE static T rectify(T x, T negative_slope) {
    return x <= 0 ? leak(x, negative_slope) : x;
  }

  POLYAD_HOST_DEVICE static T sigmoid(T x) { return 1 / (1 + std::exp(-x)); }

  /// log(1 + exp(x)), arranged so that the exponential cannot overflow.
  POLYAD_HOST_DEVICE static T softplus(T x) {
    return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x)));
  }

  POLYAD_HOST_DEVICE static T normal_cdf(T x) {
    return (1 + std::erf(x * static_cast<T>(1 / std::numbers::sqrt2))) / 2;
  }

  POLYAD_HOST_DEVICE static T gelu_gate(T x) {
    return sigmoid(x * (static_cast<T>(gelu_linear) + static_cast<T>(gelu_cubic) * x * x));
  }

  /// Unlike std::max and std::min, these pass a NaN on from either side.
  POLYAD_HOST_DEVICE static T maximum(T a, T b) { return a >= b || std::isnan(a) ? a : b; }
  POLYAD_HOST_DEVICE static T minimum(T a, T b) { return a <= b || std::isnan(a) ? a : b; }

  POLYAD_HOST_DEVICE static T remainder(T a, T b) {
    const T rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }

  POLYAD_HOST_DEVICE static T evaluate(Unary::Kind kind, T first, T second, T x) {
    switch (kind) {
      case Unary::affine: return first * x + second;
      case Unary::divide_by: return x / first;
      case Unary::divide_into: return first / x;
      case Unary::power: return std::pow(x, first);
      case Unary::rectify: return rectify(x, first);
      case Unary::clamp: return minimum(maximum(x, first), second);
      case Unary::square: return x * x;
      case Unary::within: return x >= first && x <= second ? 1 : 0;
      case Unary::exp: return std::exp(x);
      case Unary::log: return std::log(x);
      case Unary::sqrt: return std::sqrt(x);
      case Unary::abs: return std::abs(x);
      case Unary::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
      case Unary::floor: return std::floor(x);
      case Unary::round: return std::rint(x);
      case Unary::sin: return std::sin(x);
      case Unary::cos: return std::cos(x);
      case Unary::tanh: return std::tanh(x);
      case Unary::erf: return std::erf(x);
      case Unary::sigmoid: return sigmoid(x);
      case Unary::softplus: return softplus(x);
      case Unary::silu: return x * sigmoid(x);
      case Unary::gelu: return x * normal_cdf(x);
      case Unary::gelu_tanh: return x * gelu_gate(x);
    }
    __builtin_unreachable();
  }

  /// gradient * the function's derivative, for the functions that networks apply to large tensors.
  /// `kept` is the result of tanh and sigmoid, and the argument of the others.
  POLYAD_HOST_DEVICE static T chain(Unary::Kind kind, T first, T second, T kept, T gradient) {
    const T x = kept, y = kept;
    switch (kind) {
      case Unary::clamp: return x >= first && x <= second ? gradient : 0;
      case Unary::square: return 2 * gradient * x;
      case Unary::tanh: return gradient * (1 - y * y);
      case Unary::sigmoid: return gradient * (y * (1 - y));
      case Unary::silu: return gradient * gated_slope(x, sigmoid(x), 1);
      case Unary::gelu:
        return gradient * (normal_cdf(x) + x * static_cast<T>(normal_peak) * std::exp(-x * x / 2));
      case Unary::gelu_tanh:
        return gradient *
               gated_slope(x, gelu_gate(x),
                           static_cast<T>(gelu_linear) + static_cast<T>(3 * gelu_cubic) * x * x);
      default: __builtin_unreachable();
    }
  }

  /// The derivative of x gate, where gate = sigmoid(u) and u has the derivative `inner`.
  POLYAD_HOST_DEVICE static T gated_slope(T x, T gate, T inner) {
    const T spread = gate * (1 - gate);
    return spread != 0 ? gate + x * spread * inner : gate;  // `inner` may have overflowed.
  }

  POLYAD_HOST_DEVICE static T neutral(Reducer reducer) {
    return static_cast<T>(reducer == Reducer::sum   ? 0
                          : reducer == Reducer::max ? -HUGE_VAL
                                                    : HUGE_VAL);
  }

  POLYAD_HOST_DEVICE static T combine(Reducer reducer, T a, T b) {
    return reducer == Reducer::sum   ? a + b
           : reducer == Reducer::max ? maximum(a, b)
                                     : minimum(a, b);
  }

  POLYAD_HOST_DEVICE static T evaluate(Binary function, T a, T b) {
    switch (function) {
      case Binary::add: return a + b;
      case Binary::subtract: return a - b;
      case Binary::multiply: return a * b;
      case Binary::divide: return a / b;
      case Binary::maximum: return maximum(a, b);
      case Binary::minimum: return minimum(a, b);
      case Binary::equal: return a == b ? 1 : 0;
      case Binary::gate: return b != 0 ? a : 0;
      case Binary::remainder: return remainder(a, b);
    }
    __builtin_unreachable();
  }
};

/// The plain kernels all compute in f64.
using formulas = Formulas<double>;

/// A plain cast to an integer is undefined for NaN and for values out of range.
template <class To, class From>
POLYAD_HOST_DEVICE To saturate(From value) {
  if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    if (std::isnan(value)) return 0;
    if (value <= From{-0x1p31}) return INT32_MIN;
    if (value >= From{0x1p31}) return INT32_MAX;
  }
  return static_cast<To>(value);
}

}  // namespace polyad
