#include "export/c_source.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include "export/scoring_tables.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

using Row = ScoringTables::Row;
using Words = std::vector<std::string>;

constexpr std::string_view header_template =
#include "export/scorer_h.inc"
    ;
constexpr std::string_view source_template =
#include "export/scorer_c.inc"
    ;

// Replaces each @key@. What is put in is not searched again.
std::string filled(std::string_view text, const std::map<std::string_view, std::string>& values) {
  std::string result;
  for (std::size_t start = text.find('@'); start != text.npos; start = text.find('@')) {
    const std::size_t end = text.find('@', start + 1);
    result.append(text.substr(0, start)).append(values.at(text.substr(start + 1, end - start - 1)));
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

bool is_letter_or_digit(char c) { return c > 0 && std::isalnum(c) != 0; }

// Any byte that could end the string, or begin a trigraph or a comment, is written in octal.
std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        is_letter_or_digit(c) || std::string_view(" _-.,()%").find(c) != text.npos;
    literal += is_plain ? std::string(1, c) : join_text('\\', byte / 64, byte / 8 % 8, byte % 8);
  }
  return literal + '"';
}

// The words with commas between them, in lines that begin with `indent`.
std::string wrapped(const Words& words, const std::string& indent) {
  std::string text;
  std::size_t line_start = 0;
  for (const std::string& word : words) {
    if (text.size() - line_start + word.size() > 92) {
      text += ",\n" + indent;
      line_start = text.size();
    } else if (!text.empty()) {
      text += ", ";
    }
    text += word;
  }
  return text;
}

// Writes the part of the source that differs from mixture to mixture.
class TableWriter {
 public:
  TableWriter(const Mixture& mixture, DType dtype)
      : mixture_(mixture), tables_(mixture), is_float_(dtype == DType::f32) {}

  std::string settings() const {
    // With arrays of one number, gcc warns of accesses in loops that it has peeled.
    std::int64_t most_components = 2, most_rank = ScoringTables::none;
    bool has_dense = false;
    for (const ScoringTables::Gaussians& each : tables_.mixtures) {
      most_components = std::max(most_components, each.end - each.first);
      most_rank = std::max(most_rank, each.rank);
      has_dense = has_dense || each.rank == ScoringTables::none;
    }
    const bool flags_by_share = mixture_.anomaly_share() > 0;
    const std::vector<std::int32_t> clusters = mixture_.family().clusters;
    std::string text;
    const auto define = [&](const char* name, const auto& value, const char* comment = nullptr) {
      text += join_text("#define ", name, ' ', value);
      text += comment == nullptr ? "\n" : join_text(" /* ", comment, " */\n");
    };
    define("MATH(name)", is_float_ ? "name##f" : "name");
    define("LEAST", number(is_float_ ? 1e-37 : 1e-300));
    define("FARTHEST", number(is_float_ ? 1e36 : 1e300), "Squared distances stop here.");
    define("MEAN_PARTS", is_float_ ? 2 : 1, "A mean is the sum of so many numbers.");
    define("JUDGES", tables_.mixtures.size() - 1);
    define("MOST_COMPONENTS", most_components);
    define("BACKGROUND", std::ranges::count(clusters, MixtureFamily::background));
    define("MOST_RANK", std::max<std::int64_t>(most_rank, 0));
    define("HAS_DENSE", int{has_dense});
    define("HAS_DIAGONAL", int{most_rank >= 0});
    define("HAS_TRANSFORMS", int{!tables_.transforms.empty()});
    define("HAS_TAILS", int{!tables_.student_constants.empty()});
    define("KNOTS", tables_.knots.size());
    define("FLAGS_BY_SHARE", int{flags_by_share}, "If not, by the log density.");
    define("THRESHOLD",
           number(flags_by_share ? mixture_.anomaly_share() : mixture_.anomaly_threshold()));
    return text;
  }

  std::string tables() const {
    std::vector<Words> mixtures, components;
    for (const auto& [first, end, rank, transforms, tails, degrees, center, spread] :
         tables_.mixtures) {
      mixtures.push_back({join_text(first), join_text(end), join_text(rank), join_text(transforms),
                          join_text(tails), number(degrees), number(center), number(spread)});
    }
    for (const auto& [constant, shape, cluster, is_tiny] : tables_.components) {
      components.push_back(
          {number(constant), join_text(cluster), is_tiny ? "1" : "0", join_text(shape)});
    }
    return table("struct gaussians mixtures[]", mixtures) +
           table("struct component components[]", components) +
           matrix("means", is_float_ ? in_two_parts(tables_.means) : tables_.means) +
           join_text("static const real shapes[] = {\n  ", wrapped(numbers(tables_.shapes), "  "),
                     "\n};\n") +
           matrix("transforms", tables_.transforms) +
           matrix("student_constants", tables_.student_constants) + matrix("knots", tables_.knots);
  }

 private:
  // A narrow component far from 0 would lose most of its digits if its mean were one float.
  static std::vector<Row> in_two_parts(const std::vector<Row>& means) {
    std::vector<Row> parts;
    for (const Row& mean : means) {
      Row& row = parts.emplace_back();
      for (const double value : mean)
        row.insert(row.end(), {value, value - static_cast<float>(value)});
    }
    return parts;
  }

  // The shortest literal that has the value in the chosen type.
  std::string number(double value) const {
    const double largest =
        is_float_ ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    if (std::abs(value) > largest) return value > 0 ? "((real)INFINITY)" : "((real)-INFINITY)";
    std::array<char, 32> digits{};
    char* const first = digits.data();
    char* const last = first + digits.size();
    std::string text(first, is_float_ ? std::to_chars(first, last, static_cast<float>(value)).ptr
                                      : std::to_chars(first, last, value).ptr);
    if (text.find_first_of(".e") == text.npos) text += ".0";
    return is_float_ ? text + 'f' : text;
  }

  Words numbers(const Row& row) const {
    Words words;
    for (const double value : row) words.push_back(number(value));
    return words;
  }

  static std::string table(const std::string& declaration, const std::vector<Words>& rows) {
    std::string text = "static const " + declaration + " = {\n";
    for (const Words& row : rows) text += "  {" + wrapped(row, "   ") + "},\n";
    return text + "};\n";
  }

  std::string matrix(const char* name, const std::vector<Row>& rows) const {
    if (rows.empty()) return "";
    std::vector<Words> words(rows.size());
    std::ranges::transform(rows, words.begin(), [&](const Row& row) { return numbers(row); });
    return table(join_text("real ", name, "[][", rows.front().size(), ']'), words);
  }

  Mixture mixture_;
  ScoringTables tables_;
  bool is_float_;
};

}  // namespace

std::string c_prefix(const std::string& stem) {
  const auto is_portable = [](char c) {
    return is_letter_or_digit(c) || c == '_' || c == '-' || c == '.';
  };
  require(!stem.empty() && std::ranges::all_of(stem, is_portable), "the name ", in_quotes(stem),
          " becomes part of the C code, so use only ASCII letters, digits, '_', '-' and '.'");
  require(stem != "math", "a header called math.h would hide the system's; choose another name");
  std::string prefix = std::isalpha(stem[0]) != 0 ? stem : "mixture_" + stem;
  std::ranges::replace_if(prefix, std::not_fn(is_letter_or_digit), '_');
  return prefix;
}

CSource export_to_c(const Mixture& mixture, const std::vector<std::string>& column_names,
                    const std::string& stem, DType dtype) {
  const std::string prefix = c_prefix(stem);
  std::string capitals, names;
  for (const char c : prefix) capitals += static_cast<char>(std::toupper(c));
  for (const std::string& name : column_names) names += "  " + string_literal(name) + ", \\\n";
  const TableWriter writer(mixture, dtype);
  const std::map<std::string_view, std::string> values{
      {"name", prefix},
      {"NAME", capitals},
      {"header", stem + ".h"},
      {"real", dtype == DType::f32 ? "float" : "double"},
      {"columns", join_text(mixture.dimensions())},
      {"clusters", join_text(mixture.clusters())},
      {"column_names", names},
      {"settings", writer.settings()},
      {"tables", writer.tables()}};
  return {filled(header_template, values), filled(source_template, values)};
}

}  // namespace polyad
