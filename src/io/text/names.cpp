#include "io/text/names.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "io/text/unicode.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using namespace std::string_view_literals;

// These include the no-break, thin, zero-width and ideographic spaces, and a stray byte-order mark.
constexpr std::array blanks{" "sv,      "\t"sv,     "\r"sv,     "\n"sv,     "\0"sv,    "\u00A0"sv,
                            "\u2009"sv, "\u202F"sv, "\u200B"sv, "\u3000"sv, "\uFEFF"sv};

/// macOS stores an accent apart from its letter, and other systems as one character.
struct Accent {
  char32_t mark;
  std::u32string_view letters, accented;
};
constexpr std::array<Accent, 13> accents{{
    {0x300, U"aeiou", U"àèìòù"},
    {0x301, U"aeiouycnszαεηιουω", U"áéíóúýćńśźάέήίόύώ"},
    {0x302, U"aeiou", U"âêîôû"},
    {0x303, U"ano", U"ãñõ"},
    {0x304, U"aeiou", U"āēīōū"},
    {0x306, U"agи", U"ăğй"},
    {0x307, U"ez", U"ėż"},
    {0x308, U"aeiouyе", U"äëïöüÿё"},
    {0x30A, U"au", U"åů"},
    {0x30B, U"ou", U"őű"},
    {0x30C, U"cdenrstz", U"čďěňřšťž"},
    {0x327, U"cst", U"çşţ"},
    {0x328, U"ae", U"ąę"},
}};

/// The letter with that accent, or 0.
char32_t with_accent(char32_t letter, char32_t mark) {
  for (const Accent& accent : accents) {
    const std::size_t position = accent.mark == mark ? accent.letters.find(letter) : ~0UL;
    if (position < accent.letters.size()) return accent.accented[position];
  }
  return 0;
}

/// Handles Latin, Greek and Cyrillic letters. Full-width forms become ASCII.
char32_t lower_case(char32_t c) {
  const auto within = [&](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (within(U'！', U'～')) c -= U'！' - U'!';
  if (within(U'A', U'Z') || (within(U'À', U'Þ') && c != U'×')) return c + 32;
  if (within(U'Α', U'Ω') || within(U'А', U'Я')) return c + 32;
  if (within(U'Ѐ', U'Џ')) return c + 80;
  if (within(U'Ā', U'ķ') || within(U'Ŋ', U'ŷ')) return c | 1;
  if (within(U'Ĺ', U'ň') || within(U'Ź', U'ž')) return c + (c & 1);
  return c == U'ς' ? U'σ' : c;
}

/// with_accent() for a letter that may be a capital.
char32_t with_accent_in_its_case(char32_t letter, char32_t mark) {
  const char32_t small = with_accent(lower_case(letter), mark);
  if (small == 0 || lower_case(letter) == letter) return small;
  for (const char32_t capital : {small - 32, small - 80, small - 1}) {
    if (lower_case(capital) == small) return capital;
  }
  return 0;
}

bool is_plainly_visible(char c) { return c > ' ' && c < 0x7F; }

std::size_t leading_blank(std::string_view text) {
  if (text.empty() || is_plainly_visible(text.front())) return 0;
  for (const std::string_view blank : blanks) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

std::size_t trailing_blank(std::string_view text) {
  if (text.empty() || is_plainly_visible(text.back())) return 0;
  for (const std::string_view blank : blanks) {
    if (text.ends_with(blank)) return blank.size();
  }
  return 0;
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1), above(row), above_that(row);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    above_that.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({replace, above[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], above_that[j - 2] + 1);
    }
  }
  return row.back();
}

std::string_view take_digits(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

}  // namespace

std::string_view trim(std::string_view text) {
  if (text.empty() || (is_plainly_visible(text.front()) && is_plainly_visible(text.back())))
    return text;

  while (const std::size_t size = leading_blank(text)) text.remove_prefix(size);
  while (const std::size_t size = trailing_blank(text)) text.remove_suffix(size);
  return text;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string printable(std::string_view text) {
  std::string result;
  for (int count = 0; !text.empty(); ++count) {
    if (count == 100) return result + "...";
    const char32_t c = take_character(text);
    append_utf8(result, c < ' ' || (c >= 0x7F && c < 0xA0) ? U'?' : c);
  }
  return result;
}

std::string list_names(std::span<const std::string> names, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    text += (i == 0 ? "" : ", ") + printable(names[i]);
  }
  return names.size() > most ? join_text(text, " and ", names.size() - most, " more") : text;
}

std::string in_quotes(std::string_view text) { return join_text('\'', printable(text), '\''); }

std::string normal_name(std::string_view name) {
  std::u32string characters;
  for (name = trim(name); !name.empty();) {
    if (const std::size_t size = leading_blank(name)) {
      name.remove_prefix(size);
      if (!characters.ends_with(U' ')) characters += U' ';
      continue;
    }
    const auto byte = static_cast<unsigned char>(name.front());
    const char32_t taken = take_character(name), c = taken == invalid_character ? byte : taken;
    const char32_t joined =
        c < 0x300 || characters.empty() ? 0 : with_accent_in_its_case(characters.back(), c);
    if (joined != 0) characters.pop_back();
    characters += joined != 0 ? joined : c;
  }
  std::string normal;
  for (const char32_t c : characters) append_utf8(normal, c);
  return normal;
}

std::string fold_name(std::string_view name) {
  std::string lowered;
  while (!name.empty()) {
    const auto byte = static_cast<unsigned char>(name.front());
    const char32_t c = take_character(name);
    append_utf8(lowered, lower_case(c == invalid_character ? byte : c));
  }
  const bool is_normal = std::ranges::all_of(lowered, is_plainly_visible);
  return is_normal ? lowered : normal_name(lowered);
}

NameIndex::NameIndex(std::span<const std::string> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto add = [i](auto& index, std::string key) {
      if (const auto [entry, is_new] = index.try_emplace(std::move(key), i); !is_new)
        entry->second.reset();
    };
    if (!exact_.try_emplace(names[i], i).second) continue;
    add(normal_, normal_name(names[i]));
    add(folded_, fold_name(names[i]));
  }
}

std::optional<std::size_t> NameIndex::find(std::string_view wanted) const {
  if (const auto entry = exact_.find(wanted); entry != exact_.end()) return entry->second;
  if (const auto entry = normal_.find(normal_name(wanted)); entry != normal_.end())
    return entry->second;
  const auto entry = folded_.find(fold_name(wanted));
  return entry == folded_.end() ? std::nullopt : entry->second;
}

std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted) {
  const auto match = std::ranges::find(names, wanted);
  return match != names.end() ? match - names.begin() : NameIndex(names).find(wanted);
}

std::string nearest_name(std::span<const std::string> names, std::string_view wanted) {
  constexpr std::size_t longest_compared = 100;
  const std::string typed = fold_name(wanted).substr(0, longest_compared);
  const std::size_t allowed = (typed.size() + 1) / 3;
  std::size_t least = allowed + 2;
  std::string nearest;
  for (const std::string& name : names) {
    const std::string folded = fold_name(name).substr(0, longest_compared);
    std::size_t distance = edit_distance(typed, folded);
    if (distance > allowed) {
      if (typed.size() < 3 || folded.find(typed) == std::string::npos) continue;
      distance = allowed + 1;  // Part of a name matches too, but worse than any misspelling.
    }
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::size_t require_name(std::span<const std::string> names, std::string_view wanted,
                         std::string_view owner, std::string_view what) {
  if (const auto index = find_name(names, wanted)) return *index;
  std::vector<std::string> alike(names.begin(), names.end());
  std::erase_if(alike,
                [&](const std::string& name) { return fold_name(name) != fold_name(wanted); });
  require(alike.empty(), owner, " has no ", what, ' ', in_quotes(wanted),
          ", and it could mean any of ", list_names(alike), "; type it in its own case");
  const std::string nearest = nearest_name(names, wanted);
  reject(owner, " has no ", what, ' ', in_quotes(wanted),
         nearest.empty() ? "." : join_text("; did you mean ", in_quotes(nearest), '?'),
         names.empty() ? "" : " It has: ", list_names(names));
}

bool natural_less(std::string_view first, std::string_view second) {
  std::string_view a = first, b = second;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view x = take_digits(a), y = take_digits(b);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else {
      if (a.front() != b.front()) return a < b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() != b.size() ? a.empty() : first < second;
}

std::string safe_file_name(std::string_view label) {
  constexpr std::size_t most_bytes = 100;
  constexpr std::u32string_view reserved = U"/\\:*?\"<>| ";
  std::string name;
  for (label = trim(label); !label.empty() && name.size() < most_bytes;) {
    const char32_t c = take_character(label);
    const bool is_special = c < ' ' || c == 0x7F || c == invalid_character ||
                            reserved.find(c) != std::u32string_view::npos ||
                            (c == '-' && name.empty()) ||
                            (c == '.' && (name.empty() || name.ends_with('.') || label.empty()));
    append_utf8(name, is_special ? U'_' : c);
  }
  return name.empty() ? "_" : name;
}

}  // namespace polyad
