// Tells a header of numbers, such as years, from a first row of data.
#include <algorithm>
#include <cmath>
#include <set>

#include "io/tables/csv/csv_layout.hpp"
#include "io/text/cells.hpp"
#include "io/text/unicode.hpp"

namespace polyad {
namespace {

/// A row's numbers by column, if they are all plain whole numbers. A corner cell may be a word.
std::vector<std::pair<std::size_t, double>> whole_numbers(const Record& row,
                                                          const std::vector<bool>& is_numeric) {
  std::vector<std::pair<std::size_t, double>> numbers;
  for (std::size_t c = 0; c < std::min(is_numeric.size(), row.cells.size()); ++c) {
    const std::string_view text = row.cells[c].text;
    if (!is_numeric[c] || (c == 0 && !could_be_number(text))) continue;
    if (text.empty() || !std::ranges::all_of(text, is_digit)) return {};
    numbers.emplace_back(c, parse_number(text, '.').value_or(INFINITY));
  }
  return numbers;
}

/// The step by which the numbers rise, if there is one, or 0.
double common_step(const std::vector<std::pair<std::size_t, double>>& numbers) {
  const double step = numbers.size() < 2 ? 0 : numbers[1].second - numbers[0].second;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i].second - numbers[i - 1].second != step) return 0;
  }
  return std::max(step, 0.0);
}

/// How a whole number stands out from the column below it.
struct Contrast {
  // Whether the columns hold fractions, and whether the numbers lie far outside their columns'
  // ranges.
  bool is_over_fractions = true, is_far = true;

  void add(double number, std::size_t column, std::span<const Record> below) {
    double least = INFINITY, greatest = -INFINITY;
    std::size_t values = 0, fractions = 0;
    for (const Record& row : below) {
      const std::string_view text = column < row.cells.size() ? row.cells[column].text : "";
      const double value = parse_number(text, '.').value_or(parse_number(text, ',').value_or(NAN));
      if (std::isnan(value)) continue;
      ++values;
      if (text.find_first_of(".,") != std::string_view::npos) ++fractions;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    const double margin = (greatest - least) / 2;
    is_over_fractions = is_over_fractions && values > 0 && fractions * 20 >= values * 19;
    is_far = is_far && values >= 8 && (number < least - margin || number > greatest + margin);
  }
};

}  // namespace

RowRole classify_row_of_numbers(std::span<const Record> rows, const std::vector<bool>& is_numeric) {
  const auto numbers = whole_numbers(rows[0], is_numeric);
  const std::span<const Record> below = rows.subspan(1);
  std::set<double> distinct;
  Contrast contrast;
  for (const auto& [column, number] : numbers) {
    distinct.insert(number);
    contrast.add(number, column, below);
  }
  if (numbers.empty() || below.empty() || distinct.size() < numbers.size()) return RowRole::data;
  if (numbers.size() == 1) {
    return contrast.is_over_fractions && contrast.is_far ? RowRole::doubtful : RowRole::data;
  }

  const auto has_steps = [&](const Record& row) {
    return common_step(whole_numbers(row, is_numeric)) > 0;
  };
  const bool has_own_steps = has_steps(rows[0]) && std::ranges::none_of(below, has_steps);
  const bool is_positions = numbers[0].second == 0 && common_step(numbers) == 1;
  const bool is_years = *distinct.begin() >= 1900 && *distinct.rbegin() <= 2100;
  const bool has_corner = numbers[0].first > 0;
  const bool stands_out = contrast.is_over_fractions || contrast.is_far;
  if ((is_positions || is_years) && (stands_out || (has_corner && has_own_steps)))
    return RowRole::names;
  if (has_own_steps && numbers.size() >= 6) return RowRole::names;
  return stands_out && below.size() >= 8 ? RowRole::doubtful : RowRole::data;
}

}  // namespace polyad
