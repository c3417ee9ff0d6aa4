// Telling measurements from the numbers that tables keep for their own bookkeeping. A column is
// left out only for a name that is exactly a bookkeeping word, or for clear evidence in its values.
#include <algorithm>
#include <initializer_list>

#include "io/tables/table_data.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

using Words = std::initializer_list<std::string_view>;

/// A name as words: "PassengerId" and "passenger_id" both give "passenger id".
class Name {
 public:
  explicit Name(std::string_view name) {
    for (const char c : name) {
      const bool follows_small = !words_.empty() && words_.back() >= 'a' && words_.back() <= 'z';
      if (follows_small && c >= 'A' && c <= 'Z') words_ += ' ';
      words_ += c == '_' || c == '.' || c == '-' || c == ':' ? ' ' : c;
    }
    words_ = fold_name(words_);
  }

  bool is(Words words) const { return std::ranges::count(words, words_) > 0; }
  bool has_last_word(Words words) const {
    return std::ranges::count(words, words_.substr(words_.rfind(' ') + 1)) > 0;
  }
  bool starts_with(std::string_view letters) const { return words_.starts_with(letters); }
  bool ends_with(std::string_view letters) const { return words_.ends_with(letters); }

 private:
  std::string words_;
};

/// What a column holds instead of measurements, such as "ids". An uncertain role only gives a
/// warning.
struct Role {
  std::string_view name;
  bool is_certain = true;
};

Role role_by_name(const Name& name, const NumberCensus& census, bool is_first_of_named) {
  if (name.is({"date", "datetime", "timestamp", "datum"})) return {"dates"};
  if (!census.is_whole) return {};
  if ((is_first_of_named && name.is({"", "unnamed 0"})) ||
      name.is({"index", "idx", "#", "rownames", "row names", "row number", "rowid"})) {
    return {"row numbers"};
  }
  if (name.is({"row", "no", "nr", "obs", "s no", "case", "sample"}))
    return {"row numbers", census.is_rising};
  if (name.ends_with(" id") ||
      name.is({"id", "subject", "patient", "participant", "zip", "zip code", "postcode"})) {
    return {"ids"};
  }
  const double least = census.least(), greatest = census.greatest();
  if (name.is({"year"}) && least >= 1000 && greatest < 3000) return {"years"};
  if (name.is({"class", "cluster", "true label", "class label"}) ||
      (name.is({"label", "labels", "target"}) && greatest - least < 50)) {
    return {"class labels"};
  }
  if (name.has_last_word({"date", "datetime", "timestamp", "datum"}) && least >= 19000101)
    return {"dates", greatest < 21000101};
  // Distinct whole numbers need a range as long as the column. Ids also tend to be of one length.
  const bool could_be_distinct = census.rows >= 10 && census.low.count + census.high.count == 2 &&
                                 greatest - least + 1 >= static_cast<double>(census.numbers());
  const bool are_alike = least >= 10'000 && greatest < 2 * least;
  if (could_be_distinct &&
      (name.starts_with("id ") || name.has_last_word({"no", "nr", "number", "code", "key"}) ||
       (name.ends_with("id") && (are_alike || census.is_rising)))) {
    return {"ids", false};
  }
  return {};
}

/// Whether a value is written with nines alone, as 99, -999 and 9999.9 are.
bool is_nines(double value) {
  const std::string digits = exact_text(std::abs(value));
  return digits.starts_with("99") && digits.find_first_not_of("9.") == std::string::npos;
}

}  // namespace

void mark_bookkeeping_columns(TableData& table) {
  const bool has_names = table.report.has_names;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    StoredColumn& column = table.columns[c];
    const NumberCensus& census = column.census;
    std::string& reason = table.report.columns[c].reason;
    if (reason.empty() && table.report.columns[c].missing == census.rows) reason = "no values";
    // A table's only column is always used, and an array's columns have no names to go by.
    if (!reason.empty() || table.columns.size() == 1 || (!table.is_text && !has_names)) continue;

    const Role role = role_by_name(Name(column.name), census, has_names && c == 0);
    const bool counts_up = census.counts_up && census.is_whole && census.rows >= 5;
    const std::string count =
        join_text("counts from ", exact_text(census.first), " to ", exact_text(census.last));
    if (!role.name.empty() && role.is_certain) {
      reason = role.name;
    } else if (counts_up && (census.first == 0 || census.first == 1) &&
               census.rows >= (has_names ? 50 : 10)) {
      // A named column needs more rows, because a short count may well be ages, hours or doses.
      reason = "row numbers";
      column.role_doubt =
          count + ", and is left out; if it is a measurement, choose it with --columns";
    } else if (counts_up) {
      column.role_doubt =
          count + ", and is used; if it numbers the rows, leave it out with --ignore";
    } else if (!role.name.empty()) {
      column.role_doubt =
          join_text("is used, but may hold ", role.name, "; if so, leave it out with --ignore");
    }
  }
}

void mark_missing_codes(TableData& table) {
  for (StoredColumn& column : table.columns) {
    const NumberCensus& census = column.census;
    // The range without the extremes, either of which may be a code.
    const double range = census.high.next + census.low.next;
    for (const double sign : {1, -1}) {
      const Extreme& end = sign > 0 ? census.high : census.low;
      const double value = sign * end.value, gap = end.value - end.next;
      if (!(range >= 0) || !std::isfinite(gap) || value == 0) continue;
      const bool is_only_negative = sign < 0 && value < 0 && end.next <= 0;
      // With a second code, such as -998 beside -999, there is no gap to the next value. But both
      // lie far from the mean.
      const double to_mean = std::abs(value - census.sum / static_cast<double>(census.numbers()));
      const bool is_far = std::abs(value) >= 999 && end.count > 1 &&
                          to_mean > 0.7 * (census.greatest() - census.least());
      const bool is_code =
          is_nines(value) ? is_only_negative || is_far || gap > std::max(range, std::abs(value)) / 4
                          : end.count > 1 && range > 0 &&
                                (gap > 10 * range || (value == -1 && is_only_negative));
      if (!is_code) continue;
      column.doubt = {
          end.at,
          join_text(exact_text(value), " stands apart from the other values, in ", end.count,
                    end.count == 1 ? " cell" : " cells", "; if it means a missing value, ",
                    table.is_text ? "say so with --missing " + exact_text(value) : "make it NaN")};
    }
  }
}

}  // namespace polyad
