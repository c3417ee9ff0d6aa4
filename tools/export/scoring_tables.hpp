// The numbers that an exported mixture is scored with. scorer_c.inc says what each one means.
#pragma once

#include <cstdint>
#include <vector>

#include "polyad/mixture.hpp"

namespace polyad {

struct ScoringTables {
  using Row = std::vector<double>;
  static constexpr std::int64_t none = -1;

  struct Gaussians {
    std::int64_t first = 0, end = 0;
    std::int64_t rank = none, transforms = none, tails = none;
    double degrees = 0, center = 0, spread = 1;
  };
  struct Component {
    double constant = 0;
    std::int64_t shape = 0;
    std::int32_t cluster = 0;
    bool is_tiny = false;
  };

  explicit ScoringTables(const Mixture& mixture);

  std::vector<Gaussians> mixtures;  ///< The coarse judges, and then the mixture itself.
  std::vector<Component> components;
  std::vector<Row> means;  ///< [components, columns]
  Row shapes;
  std::vector<Row> transforms;         ///< Each [columns, 3].
  std::vector<Row> student_constants;  ///< Each [columns + 1], by the count of missing cells.
  std::vector<Row> knots;              ///< Each has a score, and the log of its tail probability.

 private:
  void add(const Mixture& mixture);
};

/// How far rounding a typical row to `float` moves its log density. It is infinite if the mixture's
/// numbers lie beyond that type's range.
double float_rounding_error(const Mixture& mixture);

}  // namespace polyad
