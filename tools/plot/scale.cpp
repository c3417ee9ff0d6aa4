#include "plot/scale.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "polyad/require.hpp"

namespace polyad {
namespace {

// Beyond these, the width of a range or its reciprocal could overflow.
constexpr double largest_shown = 1e300;
constexpr double narrowest_range = 1e-290;

// The least of 1, 2 or 5 times a power of ten that is at least `rough`.
double round_step(double rough) {
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= rough) return factor * power;
  }
  return 10 * power;
}

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

// The value with just enough digits to tell it from the next tick.
std::string tick_label(double value, double step, double largest) {
  if (value == 0) return "0";
  const bool plain = largest < 1e7 && largest >= 1e-3;
  const int decimals =
      plain ? -exponent_of(step) : exponent_of(std::abs(value)) - exponent_of(step);
  std::array<char, 64> digits{};
  char* const first = digits.data();
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {first,
          std::to_chars(first, first + digits.size(), value, format, std::max(decimals, 0)).ptr};
}

}  // namespace

Scale::Scale(const ChartAxis& axis, const std::vector<double>& values, bool on_zero) : axis_(axis) {
  double least = largest_shown;
  double most = -largest_shown;
  for (const double value : values) {
    const double shown = transform(value);
    if (!std::isfinite(shown)) continue;
    least = std::min(least, shown);
    most = std::max(most, shown);
  }
  if (!axis.categories.empty()) {
    low_ = -0.5;
    high_ = static_cast<double>(axis.categories.size()) - 0.5;
  } else if (least <= most) {
    const double margin = 0.05 * (most - least);
    low_ = on_zero && least == 0 ? 0 : least - margin;
    high_ = most + margin;
  }
  if (axis.low && std::isfinite(transform(*axis.low))) low_ = transform(*axis.low);
  if (axis.high && std::isfinite(transform(*axis.high))) high_ = transform(*axis.high);
  if (high_ - low_ <= std::max(1e-12 * std::abs(low_), narrowest_range)) {
    const double margin = std::max(0.05 * std::abs(low_), 1.0);
    high_ = low_ + margin;
    low_ -= margin;
  }
}

double Scale::transform(double value) const {
  if (!(std::abs(value) <= largest_shown) || (axis_.logarithmic && value <= 0)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return axis_.logarithmic ? std::log10(value) : value;
}

double Scale::position(double value) const { return (transform(value) - low_) / (high_ - low_); }

std::vector<Tick> Scale::ticks(double most) const {
  most = std::max(most, 3.0);
  if (!axis_.categories.empty()) {
    std::vector<Tick> named;
    for (const std::string& name : axis_.categories) {
      named.push_back({position(static_cast<double>(named.size())), name});
    }
    return named;
  }
  if (!axis_.logarithmic) return even_ticks(low_, high_, most);
  if (high_ - low_ >= 1) return decade_ticks(most);
  return even_ticks(std::pow(10.0, low_), std::pow(10.0, high_), most);
}

std::vector<Tick> Scale::even_ticks(double low, double high, double most) const {
  const double step =
      std::max(round_step((high - low) / most), axis_.whole_numbers ? 1 : narrowest_range);
  const auto last = static_cast<std::int64_t>(std::floor(high / step + 1e-9));
  std::vector<Tick> found;
  for (auto i = static_cast<std::int64_t>(std::ceil(low / step - 1e-9)); i <= last; ++i) {
    const double value = static_cast<double>(i) * step;
    found.push_back({position(value), tick_label(value, step, std::max(-low, high))});
  }
  return found;
}

std::vector<Tick> Scale::decade_ticks(double most) const {
  const double decades = high_ - low_;
  const bool subdivide = 3 * decades <= std::max(most, 6.0);
  const int stride = static_cast<int>(std::ceil(decades / most));
  std::vector<Tick> found;
  for (int exponent = static_cast<int>(std::floor(low_)); exponent <= high_; ++exponent) {
    for (const double factor : {1, 2, 5}) {
      const double value = factor * std::pow(10.0, exponent);
      const double place = position(value);
      const bool wanted = factor == 1 ? exponent % stride == 0 : subdivide;
      if (wanted && place > -1e-9 && place < 1 + 1e-9)
        found.push_back({place, format_number(value)});
    }
  }
  return found;
}

}  // namespace polyad
