#include "vae/completion/design.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backend/linalg.hpp"

namespace polyad {
namespace {

constexpr double negligible = 1e-6;  // As the squared length of a part of a row.

// The columns in which this combination's row has a 1.
std::vector<std::int64_t> columns_of(const CombinationTable& table, std::int64_t combination) {
  std::vector<std::int64_t> columns(table.modes());
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    columns[mode] = table.first_value(mode) + table.value(combination, mode);
  }
  return columns;
}

}  // namespace

AdditiveDesign::AdditiveDesign(const CombinationTable& table,
                               const std::vector<std::int64_t>& counts)
    : table_(table) {
  const std::int64_t size = table.value_count();
  std::vector<double> gram(size * size);  // X'X
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (counts[combination] == 0) {
      missing_.push_back(combination);
      continue;
    }
    const std::vector<std::int64_t> columns = columns_of(table_, combination);
    for (const std::int64_t row : columns) {
      for (const std::int64_t column : columns) ++gram[row * size + column];
    }
  }

  const Eigensystem eigen = symmetric_eigen(gram, size);
  pseudo_inverse_.resize(gram.size());
  null_projector_.resize(gram.size());
  for (std::int64_t index = 0; index < size; ++index) {
    const bool null = eigen.values[index] < 1e-8;
    const double weight = null ? 1 : 1 / eigen.values[index];
    double* const sum = (null ? null_projector_ : pseudo_inverse_).data();
    const double* const vector = &eigen.vectors[index * size];
    for (std::int64_t row = 0; row < size; ++row) {
      for (std::int64_t column = 0; column < size; ++column) {
        sum[row * size + column] += weight * vector[row] * vector[column];
      }
    }
  }
}

double AdditiveDesign::form(const std::vector<double>& matrix, std::int64_t a,
                            std::int64_t b) const {
  const std::vector<std::int64_t> columns = columns_of(table_, b);
  double total = 0;
  for (const std::int64_t row : columns_of(table_, a)) {
    for (const std::int64_t column : columns) total += matrix[row * table_.value_count() + column];
  }
  return total;
}

bool AdditiveDesign::determines(std::int64_t combination) const {
  return form(null_projector_, combination, combination) < negligible;
}

double AdditiveDesign::leverage(std::int64_t combination) const {
  return form(pseudo_inverse_, combination, combination);
}

double AdditiveDesign::influence(std::int64_t seen, std::int64_t combination) const {
  return form(pseudo_inverse_, seen, combination);
}

double AdditiveDesign::error_factor(std::int64_t combination) const {
  const bool is_missing = std::ranges::binary_search(missing_, combination);
  return is_missing ? 1 + leverage(combination)
                    : 1 / std::max(negligible, 1 - leverage(combination));
}

// This is Sherman and Morrison's formula. The span of X's rows stays as it is.
bool AdditiveDesign::leave_out(std::int64_t combination) {
  const double remainder = 1 - leverage(combination);
  if (remainder < negligible) return false;
  const std::int64_t size = table_.value_count();
  std::vector<double> product(size);  // (X'X)^+ x
  for (const std::int64_t row : columns_of(table_, combination)) {
    add_multiple(product, 1, std::span(pseudo_inverse_).subspan(row * size, size));
  }
  for (std::int64_t row = 0; row < size; ++row) {
    add_multiple(std::span(pseudo_inverse_).subspan(row * size, size), product[row] / remainder,
                 product);
  }
  missing_.insert(std::ranges::lower_bound(missing_, combination), combination);
  return true;
}

// Here x is the combination's row, and c is the row that the other one would add to X.
std::vector<std::int64_t> AdditiveDesign::most_helpful(std::int64_t combination) const {
  const double before = leverage(combination);
  // The squared length of the part of x that lies outside the span of X's rows.
  const double outside = form(null_projector_, combination, combination);
  std::vector<std::pair<double, std::int64_t>> ranked;  // By the leverage afterwards.
  for (const std::int64_t other : missing_) {
    const double other_outside = form(null_projector_, other, other);
    // A row outside the span fits only its own new direction, and one inside it adds none.
    if (other == combination || (outside < negligible) != (other_outside < negligible)) continue;
    const double shared = form(pseudo_inverse_, combination, other);
    double after = 0;
    if (outside < negligible) {
      after = before - shared * shared / (1 + leverage(other));  // Sherman and Morrison's formula.
      if (after > 0.99 * before) continue;
    } else {
      // c determines x if x - multiple c lies in the span. The errors of the two parts then add.
      const double multiple = form(null_projector_, combination, other) / other_outside;
      if (outside - multiple * multiple * other_outside > negligible) continue;
      after = before - 2 * multiple * shared + multiple * multiple * (1 + leverage(other));
    }
    // Rounding leaves ties in the table's order, on every machine.
    ranked.emplace_back(std::round(after * 1e8), other);
  }
  std::ranges::sort(ranked);
  std::vector<std::int64_t> helpful;
  helpful.reserve(ranked.size());
  for (const auto& [after, other] : ranked) helpful.push_back(other);
  return helpful;
}

}  // namespace polyad
