// Scalar formulas that the plain kernels share with a device's.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "backend/descriptors.hpp"
#include "core/host_device.hpp"

namespace polyad {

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
    }
    __builtin_unreachable();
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
