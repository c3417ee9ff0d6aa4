#include "decompose/target.hpp"

#include <algorithm>
#include <cmath>

#include "ops/support.hpp"

namespace polyad::decompose {

Target::Target(const char* op, const Tensor& x) {
  require_real(op, {x});
  require(x.rank() >= 2 && x.size() > 0, op, ": needs at least two axes, none of them empty, not ",
          x.shape());
  values_ = empty(x.shape(), DType::f64);
  values_.assign(x);
  double largest = std::max(max(values_).item(), -min(values_).item());
  const std::span<double> cells = values_.mutable_values<double>();
  if (std::isnan(largest)) {
    largest = 0;
    for (Index i = 0; i < std::ssize(cells); ++i) {
      if (std::isnan(cells[i])) {
        missing_.push_back(i);
        cells[i] = 0;
      }
      largest = std::max(largest, std::abs(cells[i]));
    }
  }
  require(missing_.size() < cells.size(), op, ": every cell is missing");
  require(std::isfinite(largest), op, ": a cell is infinite. A missing one must be NaN");
  if (largest == 0) return;

  // In two steps, as the squares of the original values could leave the range of f64.
  const auto divide_by = [&](double divisor) {
    backend().map(DType::f64, {Unary::divide_by, divisor}, x.size(), cells.data(), cells.data());
    scale_ *= divisor;
  };
  divide_by(largest);
  divide_by(std::sqrt(dot(cells, cells)));
  squared_norm_ = known_squared_norm_ = dot(cells, cells);
  if (!has_missing()) return;
  const auto known = static_cast<double>(cells.size() - missing_.size());
  mean_ = sum(values_).item() / known;
  spread_ = squared_norm_of(residual(full(x.shape(), mean_, DType::f64)));
  impute(full(x.shape(), mean_, DType::f64));
}

void Target::hide_cells(double share, Rng& rng) {
  const std::span<const double> cells = values_.values<double>();
  auto next_missing = missing_.begin();
  for (Index i = 0; i < std::ssize(cells); ++i) {
    if (next_missing != missing_.end() && *next_missing == i) {
      ++next_missing;
    } else if (rng.uniform() < share) {
      hidden_.emplace_back(i, cells[i]);
    }
  }
  for (const auto& [i, value] : hidden_) {
    missing_.push_back(i);
    known_squared_norm_ -= value * value;
  }
  impute(full(values_.shape(), mean_, DType::f64));
}

double Target::hidden_error(const Tensor& model) const {
  const std::span<const double> guesses = model.values<double>();
  double squares = 0;
  for (const auto& [i, value] : hidden_) squares += (guesses[i] - value) * (guesses[i] - value);
  return std::sqrt(squares);
}

void Target::reveal_cells() {
  for (const auto& [i, value] : hidden_) {
    values_.mutable_values<double>()[i] = value;
    known_squared_norm_ += value * value;
  }
  missing_.resize(missing_.size() - hidden_.size());
  hidden_.clear();
}

// EM gives a cell of weight w the value w mean + (1 - w) guess.
void Target::impute(const Tensor& model) {
  const std::span<const double> guesses = model.values<double>();
  const std::span<double> cells = values_.mutable_values<double>();
  const auto missing = static_cast<double>(missing_.size());
  const double weight = pull_ * std::min(1.0, static_cast<double>(cells.size()) / missing - 1);
  const double mean = mean_;
  double squares = 0;
  for (const Index i : missing_) {
    const double excess = guesses[i] - mean, value = mean + (1 - weight) * excess;
    cells[i] = value;
    squares += value * value + weight * (1 - weight) * excess * excess;
  }
  squared_norm_ = known_squared_norm_ + squares;
}

Tensor Target::residual(Tensor model) const {
  const std::span<double> differences = model.mutable_values<double>();
  Walk walk;
  walk.add_loop(model.size(), 1, 1);
  backend().map(DType::f64, Binary::subtract, walk, raw(values_), differences.data(),
                differences.data());
  for (const Index i : missing_) differences[i] = 0;
  return model;
}

double Target::unexplained(const Tensor& residual) const {
  return spread_ > 0 ? squared_norm_of(residual) / spread_ : 0;
}

}  // namespace polyad::decompose
