#include "io/labels/label_values.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/text/cells.hpp"
#include "io/text/names.hpp"
#include "io/text/unicode.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

/// One way to write a label. It covers cells that always mean the same, such as "12" and "12.0", or
/// an accent that is stored in two ways.
struct Spelling {
  std::string text;
  std::vector<std::size_t> codes;
  std::int64_t uses = 0;
};

/// A key that is equal for spellings that differ only in their case or a final full stop. Numbers
/// sort by value, before all words.
struct LooseKey {
  bool is_word = false;
  double number = 0;
  std::string text;

  explicit LooseKey(std::string_view cell) : text(fold_name(cell)) {
    if (text.size() > 2 && text.ends_with('.')) text.pop_back();
    const bool is_real = text.find_first_of(".+") != std::string::npos;
    const bool is_plain =
        text.find_first_not_of(is_real ? "0123456789.e+-" : "0123456789-") == std::string::npos;
    const double value = is_plain ? parse_number(text, '.').value_or(NAN) : NAN;
    is_word = !std::isfinite(value);
    number = is_word ? 0 : value;
    // Only a whole number has other spellings. "1.10" and "1.1" may well be two versions.
    if (!is_word && is_real && number == std::trunc(number)) text = exact_text(number);
  }

  bool operator<(const LooseKey& other) const {
    if (is_word != other.is_word) return other.is_word;
    return number != other.number ? number < other.number : natural_less(text, other.text);
  }
};

/// The spellings of each key, the commonest first.
using SpellingGroups = std::map<LooseKey, std::vector<Spelling>>;

SpellingGroups group_spellings(const CodedColumn& column, const std::vector<std::int64_t>& uses) {
  SpellingGroups groups;
  for (std::size_t code = 0; code < uses.size(); ++code) {
    if (uses[code] == 0 || column.is_missing[code]) continue;
    const std::string& cell = column.values[code];
    auto& [key, group] = *groups.try_emplace(LooseKey(cell)).first;
    auto same = std::ranges::find_if(group, [&is_word = key.is_word, &cell](const Spelling& other) {
      return !is_word || normal_name(other.text) == normal_name(cell);
    });
    if (same == group.end()) same = group.insert(same, {key.is_word ? cell : key.text});
    same->codes.push_back(code);
    same->uses += uses[code];
  }
  for (auto& [key, group] : groups)
    std::ranges::stable_sort(group, std::greater(), &Spelling::uses);
  return groups;
}

/// In a code of one or two characters, the case is part of the meaning.
bool is_a_code(std::string_view text) {
  for (int i = 0; i < 2 && !text.empty(); ++i) take_character(text);
  return text.empty();
}

bool has_one_usual_spelling(const std::vector<Spelling>& group) {
  return group[1].uses * 5 <= group[0].uses;
}

/// Whether each word has one usual spelling, and any other is rare enough to be a typing mistake.
bool has_only_typos(const SpellingGroups& groups) {
  return std::ranges::all_of(groups, [](const auto& entry) {
    const std::vector<Spelling>& group = entry.second;
    return group.size() == 1 || (!is_a_code(entry.first.text) && has_one_usual_spelling(group));
  });
}

/// A rare value that is nearly a common one is probably a typing mistake.
void warn_of_rare_values(const Attribute& attribute, std::vector<std::string>& warnings) {
  std::vector<std::int64_t> counts(attribute.values.size());
  for (const std::int32_t label : attribute.labels) {
    if (label >= 0) ++counts[label];
  }
  for (std::size_t rare = 0; rare < counts.size() && counts.size() <= 200; ++rare) {
    const std::string& value = attribute.values[rare];
    if (counts[rare] > 3 || is_a_code(value) || !LooseKey(value).is_word) continue;
    std::vector<std::string> common;
    for (std::size_t other = 0; other < counts.size(); ++other) {
      if (counts[other] >= 5 * counts[rare] &&
          fold_name(attribute.values[other]) != fold_name(value))
        common.push_back(attribute.values[other]);
    }
    if (const std::string meant = nearest_name(common, value); !meant.empty()) {
      warnings.push_back(join_text("the rare value ", in_quotes(value), " of ",
                                   in_quotes(attribute.name), " may be a slip for ",
                                   in_quotes(meant)));
    }
  }
}

/// "NA" and "?" usually mean that a label is missing, but may be labels themselves. Only quotes
/// tell the two apart, so this warns of how they were read.
void warn_of_missing_labels(const CodedColumn& column, const std::vector<std::int64_t>& uses,
                            const std::string& name, std::vector<std::string>& warnings) {
  for (std::size_t code = 0; code < uses.size(); ++code) {
    const std::string& cell = column.values[code];
    if (uses[code] == 0 || cell.empty() || !means_no_label(cell)) continue;
    const std::string found =
        join_text(uses[code], uses[code] == 1 ? " picture has " : " pictures have ",
                  in_quotes(cell), " for ", in_quotes(name));
    if (column.is_missing[code]) {
      warnings.push_back(found + ", which is taken for no label; if it is one, put it in quotes");
    } else if (column.is_all_quoted) {
      warnings.push_back(found +
                         ", which is taken for a label; if it is none, declare it with --missing");
    }
  }
}

}  // namespace

ReadAttribute read_attribute(const std::string& name, const CodedColumn& column,
                             const std::vector<std::int64_t>& row_of, LabelCase label_case) {
  std::vector<std::int64_t> uses(column.values.size());
  for (const std::int64_t row : row_of) {
    if (row >= 0) ++uses[column.codes[row]];
  }
  SpellingGroups groups = group_spellings(column, uses);
  const bool is_guessed = label_case == LabelCase::automatic;
  const bool merges = is_guessed ? has_only_typos(groups) : label_case == LabelCase::ignore;

  ReadAttribute result{{name}};
  Attribute& attribute = result.attribute;
  std::vector<std::int32_t> index_of(uses.size(), -1);
  std::vector<std::string> doubtful;
  for (auto& [key, group] : groups) {
    if (group.size() > 1 && (!is_a_code(key.text) || has_one_usual_spelling(group)))
      doubtful.push_back(join_text(in_quotes(group[1].text), " beside ", in_quotes(group[0].text)));
    if (!merges) std::ranges::sort(group, {}, &Spelling::text);
    for (const Spelling& spelling : group) {
      if (!merges || &spelling == group.data()) attribute.values.push_back(spelling.text);
      for (const std::size_t code : spelling.codes)
        index_of[code] = static_cast<std::int32_t>(attribute.values.size() - 1);
    }
  }
  attribute.labels.reserve(row_of.size());
  for (const std::int64_t row : row_of)
    attribute.labels.push_back(row < 0 ? -1 : index_of[column.codes[row]]);

  if (is_guessed && !doubtful.empty()) {
    result.warnings.push_back(
        join_text(in_quotes(name), " has ", list_names(doubtful, 3),
                  merges ? ", taken for one value; --label-case keep tells them apart"
                         : ", taken for different values; --label-case ignore makes them one"));
  }
  warn_of_rare_values(attribute, result.warnings);
  warn_of_missing_labels(column, uses, name, result.warnings);
  return result;
}

}  // namespace polyad
