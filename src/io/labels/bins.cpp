#include "io/labels/bins.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Months, or turns by 30 degrees, are still classes.
constexpr std::size_t most_classes = 12;

// A spreadsheet would take "1-5" for a date, and a shell would take "<18" for a redirection.
std::string name_of(const Bin& bin) {
  if (bin.least == -infinity) return "under" + exact_text(bin.end);
  return exact_text(bin.least) + (bin.end == infinity ? "plus" : "to" + exact_text(bin.end));
}

std::vector<std::string> names_of(std::span<const Bin> bins) {
  std::vector<std::string> names(bins.size());
  std::ranges::transform(bins, names.begin(), name_of);
  return names;
}

// It does not check the name by printing it again, which would add 130 kB to a static program.
std::optional<Bin> parse_bin(std::string_view text) {
  const std::string name = fold_name(text);
  const auto edge = [&](std::size_t first, std::size_t last) {
    const std::string_view digits = std::string_view(name).substr(first, last - first);
    const bool is_plain = digits.find_first_not_of("0123456789.e+-") == std::string_view::npos;
    return is_plain ? parse_number(digits, '.').value_or(NAN) : NAN;
  };
  const std::size_t to = name.find("to"), size = name.size();
  const Bin bin = name.starts_with("under") ? Bin{-infinity, edge(5, size)}
                  : name.ends_with("plus")  ? Bin{edge(0, size - 4), infinity}
                  : to < size               ? Bin{edge(0, to), edge(to + 2, size)}
                                            : Bin();
  return bin.least < bin.end ? std::optional(bin) : std::nullopt;
}

/// A finite number, less its unit. `decimal` decides only where both marks give a number.
std::optional<double> number_in(std::string_view text, char decimal) {
  const std::string_view digits = without_unit(trim(text), unit_of(trim(text)));
  std::optional<double> number = parse_number(digits, decimal == ',' ? ',' : '.');
  if (!number) number = parse_number(digits, decimal == ',' ? '.' : ',');
  return number && std::isfinite(*number) ? number : std::nullopt;
}

/// The quartiles of sorted numbers, rounded as a person would type them.
std::vector<double> round_quartiles(const std::vector<double>& numbers) {
  const auto quartile = [&](std::size_t which) { return numbers[numbers.size() * which / 4]; };
  const bool are_whole = std::ranges::all_of(numbers, [](double x) { return x == std::trunc(x); });
  const double power = std::floor(std::log10((quartile(3) - quartile(1)) / 4));
  if (!std::isfinite(power)) return {};
  const double scale = std::pow(10, are_whole ? std::max(power, 0.0) : std::abs(power));
  std::vector<double> edges;
  for (const double exact : {quartile(1), quartile(2), quartile(3)}) {
    const double edge =
        power < 0 ? std::round(exact * scale) / scale : std::round(exact / scale) * scale;
    if (edge > (edges.empty() ? numbers.front() : edges.back()) && edge <= numbers.back())
      edges.push_back(edge + 0.0);  // The sum turns -0 into 0.
  }
  return edges;
}

}  // namespace

std::vector<Bin> bins_between(const Bins& bins) {
  require(!bins.edges.empty(), "the bins of ", in_quotes(bins.attribute), " need an edge");
  std::vector<Bin> result{{-infinity, infinity}};
  for (const double edge : bins.edges) {
    require(std::isfinite(edge) && edge > result.back().least, "the edges of the bins of ",
            in_quotes(bins.attribute), " must be finite and rise, as in 18,35,60, but ",
            exact_text(edge), " does not");
    result.back().end = edge;
    result.push_back({edge, infinity});
  }
  return result;
}

std::vector<Bin> bins_named(std::span<const std::string> values) {
  std::vector<Bin> bins;
  for (const std::string& value : values) {
    const std::optional<Bin> bin = parse_bin(value);
    const auto overlaps = [&](const Bin& other) {
      return other.least < bin->end && bin->least < other.end;
    };
    if (!bin || std::ranges::any_of(bins, overlaps)) return {};
    bins.push_back(*bin);
  }
  return bins;
}

std::optional<std::size_t> find_bin(std::span<const Bin> bins, std::string_view text,
                                    char decimal) {
  std::optional<Bin> range = parse_bin(text);
  if (const auto number = number_in(text, decimal))
    range = Bin{*number, std::nextafter(*number, infinity)};
  for (std::size_t index = 0; range && index < bins.size(); ++index) {
    if (bins[index].least <= range->least && range->end <= bins[index].end) return index;
  }
  return std::nullopt;
}

ReadAttribute read_binned(const std::string& name, const CodedColumn& column,
                          const std::vector<std::int64_t>& row_of, std::span<const Bin> bins,
                          const std::string& source) {
  const std::string place = join_text(source, ": the column ", in_quotes(name));
  require(column.ambiguous.empty(), place, " has ", in_quotes(column.ambiguous),
          ", which can be read in two ways; give the decimal mark with --decimal");
  std::vector<bool> is_used(column.values.size()), is_filled(bins.size());
  for (const std::int64_t row : row_of) {
    if (row >= 0) is_used[column.codes[row]] = true;
  }
  std::vector<std::optional<std::size_t>> bin_of(is_used.size());
  std::vector<double> numbers;
  std::string_view with_unit;  // The first number other than 0, whose unit the others must share.
  for (std::size_t code = 0; code < is_used.size(); ++code) {
    const std::string_view cell = trim(column.values[code]);
    if (!is_used[code] || column.is_missing[code] || means_missing(cell)) continue;
    const std::optional<double> number = number_in(cell, column.decimal);
    require(number || parse_bin(cell), place, " has ", in_quotes(cell),
            ", which is no number to put into bins; if it means no value, name it with --missing");
    const std::optional<std::size_t> bin = find_bin(bins, cell, column.decimal);
    if (!bin) {
      reject(place, " has ", in_quotes(cell), ", which lies in none of the bins ",
             list_names(names_of(bins)));
    }
    bin_of[code] = bin;
    is_filled[*bin] = true;
    if (number) numbers.push_back(*number);
    if (number.value_or(0) == 0) continue;
    if (with_unit.empty()) with_unit = cell;
    require(unit_of(cell) == unit_of(with_unit), place, " has ", in_quotes(cell), " beside ",
            in_quotes(with_unit), ", but bins need one unit for all numbers");
  }

  ReadAttribute result{{name}};
  Attribute& attribute = result.attribute;
  std::vector<std::int32_t> value_of(bins.size());
  std::vector<std::string> empty;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    value_of[bin] = static_cast<std::int32_t>(attribute.values.size());
    (is_filled[bin] ? attribute.values : empty).push_back(name_of(bins[bin]));
  }
  for (const std::int64_t row : row_of) {
    const std::optional<std::size_t> bin = row < 0 ? std::nullopt : bin_of[column.codes[row]];
    attribute.labels.push_back(bin ? value_of[*bin] : -1);
  }
  if (numbers.empty()) return result;
  const auto [least, greatest] = std::ranges::minmax(numbers);
  result.notes.push_back(join_text(
      "put ", in_quotes(name), ", from ", exact_text(least), " to ", exact_text(greatest),
      ", into the bins ", list_names(attribute.values), "; a number on an edge goes to the higher",
      empty.empty() ? "" : ". Without pictures: ", list_names(empty)));
  return result;
}

std::string suggested_bins(const Attribute& attribute) {
  if (attribute.values.size() <= most_classes) return "";
  std::vector<double> distinct, numbers;
  for (const std::string& value : attribute.values) {
    distinct.push_back(number_in(value, '.').value_or(NAN));
    if (std::isnan(distinct.back()) && !means_missing(value)) return "";
  }
  for (const std::int32_t label : attribute.labels) {
    if (label >= 0 && label < std::ssize(distinct)) numbers.push_back(distinct[label]);
  }
  // If most pictures have the same number, their quartiles coincide, and those of the values serve.
  for (std::vector<double>* const sample : {&numbers, &distinct}) {
    std::erase_if(*sample, [](double number) { return std::isnan(number); });
    if (sample->empty()) continue;
    std::ranges::sort(*sample);
    std::string edges;
    for (const double edge : round_quartiles(*sample))
      edges += (edges.empty() ? ':' : ',') + exact_text(edge);
    if (edges.empty()) continue;
    const std::string text = printable(attribute.name) + edges;
    const bool needs_quotes = text.find_first_of(" !\"#$&()*;<>?[\\]`{|}~") != std::string::npos;
    return "--bins " + (needs_quotes ? join_text('\'', text, '\'') : text);
  }
  return "";
}

bool mixes_numbers_and_bins(const Attribute& attribute) {
  const auto names_a_bin = [](const std::string& value) { return parse_bin(value).has_value(); };
  return std::ranges::any_of(attribute.values, names_a_bin) &&
         std::ranges::any_of(attribute.values, could_be_number);
}

}  // namespace polyad
