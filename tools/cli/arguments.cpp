#include "cli/arguments.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "cli/terminal/text.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::string suggestion(const std::vector<std::string>& names, std::string_view wanted) {
  const std::string nearest = nearest_name(names, wanted);
  return nearest.empty() ? "" : join_text("; did you mean '", nearest, "'?");
}

const Flag& find_flag(const std::vector<Flag>& flags, const std::string& spelling) {
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    if (flag.name == spelling || flag.alias == spelling) return flag;
    names.push_back(flag.name);
    if (!flag.alias.empty()) names.push_back(flag.alias);
  }
  const std::string hint = suggestion(names, spelling);
  reject("unknown flag ", in_quotes(spelling), hint.empty() ? "; --help lists the flags" : hint);
}

std::string range_text(const std::string& least, const std::string& most, bool bounded) {
  return bounded ? join_text("from ", least, " to ", most) : join_text("of at least ", least);
}

}  // namespace

bool Flag::takes(std::string_view word) const {
  if (value.empty() || word.starts_with("--")) return false;
  if (!has_optional_value()) return true;
  const std::size_t dot = value.rfind('.');
  return has_extension(word, value.substr(dot, value.size() - 1 - dot));
}

const std::vector<Flag>& common_flags() {
  static const std::vector<Flag> flags = {
      {"--seed", "N", "the seed of all random choices (default 0)"},
      {"--threads", "N", "how many threads to use (default all cores)"},
      {"--json", "", "print the result as one JSON object"},
      {"--quiet", "", "show no progress"},
      {"--force", "", "replace files that are not this command's earlier output; never its inputs"},
      {"--profile", "[TRACE.json]",
       "show each op's time, GFLOP/s and memory, and write a Chrome trace if one is named"},
      {"--check-nan", "", "stop at the first op that produces a NaN, and name it"},
      {"--device", "NAME", "cuda for a GPU, or emulated to check its kernels (default cpu)"},
      {"--tf32", "", "let a GPU round the factors of its products, for speed"},
      {"--kernels", "NAME",
       "reference for the plain loops, or an instruction set (default the fastest)"},
      {"--help", "", "show this help", Use::optional, "-h"}};
  return flags;
}

Arguments::Arguments(std::span<const std::string> words, const std::vector<Operand>& operands,
                     const std::vector<Flag>& flags) {
  std::vector<Flag> known = flags;
  known.insert(known.end(), common_flags().begin(), common_flags().end());
  for (const Flag& flag : known) entries_[flag.name] = {flag.value, flag.name};

  std::vector<std::string> given;
  bool flags_ended = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (flags_ended || word.size() < 2 || word[0] != '-') {
      given.push_back(word);
    } else if (word == "--") {
      flags_ended = true;
    } else {
      const std::string spelling = word.substr(0, word.find('='));
      const Flag& flag = find_flag(known, spelling);
      if (spelling != word) {
        require(!flag.value.empty(), spelling, " takes no value");
        add(flag, spelling, word.substr(spelling.size() + 1));
      } else {
        const bool has_value = i + 1 < words.size() && flag.takes(words[i + 1]);
        add(flag, spelling, has_value ? words[++i] : "");
      }
    }
  }

  add_operands(given, operands);
  for (const Flag& flag : flags) {
    require(flag.use != Use::required || has(flag.name), "missing ", flag.name, ' ', flag.value,
            ": ", flag.help);
  }
}

void Arguments::add(const Flag& flag, const std::string& spelling, std::string value) {
  Entry& found = entries_[flag.name];
  const bool is_switch = flag.value.empty();
  require(is_switch || flag.has_optional_value() || !value.empty(), spelling,
          " needs a value: ", spelling, ' ', flag.value);
  require(is_switch || flag.use == Use::repeatable || found.values.empty(), spelling,
          " is given twice");
  found.spelling = spelling;
  found.values.push_back(std::move(value));
}

void Arguments::add_operands(const std::vector<std::string>& given,
                             const std::vector<Operand>& operands) {
  if (given.size() > operands.size()) {
    reject("unexpected argument ", in_quotes(given[operands.size()]), "; --help shows the usage");
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    Entry& added = entries_[operand.name] = {"", operand.name};
    if (i < given.size()) {
      require(!given[i].empty(), operand.name, " is empty: ", operand.help);
      added.values.push_back(given[i]);
    } else {
      require(operand.use != Use::required, "missing ", operand.name, ": ", operand.help);
    }
  }
}

const Arguments::Entry& Arguments::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw Error(join_text("this command does not declare ", name));
  return found->second;
}

bool Arguments::has(std::string_view name) const { return !entry(name).values.empty(); }

std::string Arguments::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? entry(name).values.back() : std::string(fallback);
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  return entry(name).values;
}

std::vector<std::string> Arguments::list(std::string_view name) const {
  std::vector<std::string> parts = split_list(joined(texts(name), ","));
  require(std::find(parts.begin(), parts.end(), "") == parts.end(), entry(name).spelling,
          " has an empty item in ", in_quotes(text(name)));
  return parts;
}

std::uint64_t Arguments::seed() const {
  return static_cast<std::uint64_t>(number<std::int64_t>("--seed", 0, 0));
}

std::int64_t Arguments::whole(std::string_view name, std::int64_t least, std::int64_t most) const {
  const auto value = parse_number<std::int64_t>(text(name));
  if (value && *value >= least && *value <= most) return *value;
  const bool bounded = most < std::numeric_limits<std::int32_t>::max() || text(name).size() > 9;
  reject(entry(name).spelling, " must be a whole number ",
         range_text(std::to_string(least), std::to_string(most), bounded), ", not ",
         in_quotes(text(name)));
}

double Arguments::real(std::string_view name, double least, double most) const {
  const auto value = parse_number<double>(text(name));
  if (value && std::isfinite(*value) && *value >= least && *value <= most) return *value;
  reject(entry(name).spelling, " must be a number",
         least < -1e30
             ? ""
             : join_text(' ', range_text(format_number(least), format_number(most), most < 1e30)),
         ", not ", in_quotes(text(name)));
}

double Arguments::positive(std::string_view name, double fallback) const {
  if (!has(name)) return fallback;
  const auto value = parse_number<double>(text(name));
  if (value && std::isfinite(*value) && *value > 0) return *value;
  reject(entry(name).spelling, " must be a number above 0, not ", in_quotes(text(name)));
}

std::string Arguments::choice(std::string_view name, std::string_view fallback) const {
  if (!has(name)) return std::string(fallback);
  const std::vector<std::string> words = split_list(entry(name).description, '|');
  return words[index_of_choice(name, words)];
}

std::size_t Arguments::index_of_choice(std::string_view name,
                                       const std::vector<std::string>& words) const {
  if (const auto index = find_name(words, text(name))) return *index;
  reject(entry(name).spelling, " must be one of ", joined(words), ", not ", in_quotes(text(name)),
         suggestion(words, text(name)));
}

}  // namespace polyad::cli
