// A census is the counts and extremes of one column, gathered in a single pass. Those of
// consecutive parts can be added, so threads and ranks can each read a part.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace polyad {

/// The greatest value, how often and where it first occurs, and the next one down.
struct Extreme {
  double value = -INFINITY, next = -INFINITY;
  std::int64_t count = 0;
  std::size_t at = 0;

  void add(const Extreme& later) {
    if (later.value > value) {
      *this = {later.value, std::max(value, later.next), later.count, later.at};
    } else if (later.value == value) {
      *this = {value, std::max(next, later.next), count + later.count, at};
    } else {
      next = std::max(next, later.value);
    }
  }
};

struct NumberCensus {
  std::int64_t rows = 0, gaps = 0, zeros = 0;  ///< A gap is a cell without a number.
  double sum = 0, first = 0, last = 0;
  bool is_whole = true;   ///< Every number is an integer.
  bool is_rising = true;  ///< Each is greater than the one before.
  bool counts_up = true;  ///< Each is the one before plus 1.
  Extreme high, low;      ///< `low` holds the negated values, so that one type serves both ends.

  std::int64_t numbers() const { return rows - gaps; }
  double least() const { return -low.value; }
  double greatest() const { return high.value; }

  /// NaN is a gap. `at` is the row's place in its file.
  void add(double value, std::size_t at) {
    if (rows++ == 0) {
      first = value;
    } else if (is_rising) {
      follow_with(value);
    }
    last = value;
    if (std::isnan(value)) {
      ++gaps;
      return;
    }
    zeros += value == 0 ? 1 : 0;
    sum += value;
    if (is_whole) is_whole = value == std::trunc(value);
    if (value > high.next) high.add({value, -INFINITY, 1, at});
    if (-value > low.next) low.add({-value, -INFINITY, 1, at});
  }

  void add(const NumberCensus& later) {
    if (later.rows == 0) return;
    if (rows == 0) {
      first = later.first;
    } else {
      follow_with(later.first);
    }
    last = later.last;
    rows += later.rows;
    gaps += later.gaps;
    zeros += later.zeros;
    sum += later.sum;
    is_whole = is_whole && later.is_whole;
    is_rising = is_rising && later.is_rising;
    counts_up = counts_up && later.counts_up;
    high.add(later.high);
    low.add(later.low);
  }

 private:
  void follow_with(double value) {
    is_rising = is_rising && value > last;
    counts_up = counts_up && is_rising && value == last + 1;
  }
};

}  // namespace polyad
