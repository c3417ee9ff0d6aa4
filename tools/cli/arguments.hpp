// A command's operands and flags, checked against its description.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace polyad::cli {

enum class Use { optional, required, repeatable };

struct Operand {
  std::string name;  ///< Such as "TABLE".
  std::string help;
  Use use = Use::required;  ///< Optional operands must follow all the required ones.
};

struct Flag {
  std::string name;   ///< With its dashes, such as "--epochs".
  std::string value;  ///< What follows it, such as "N" or "auto|full". Empty for a switch.
  std::string help;   ///< Lower case, without a full stop, and with the default in brackets.
  Use use = Use::optional;
  std::string alias;  ///< Another spelling, such as "-k".

  /// A value such as "[TRACE.json]" may be left out.
  bool has_optional_value() const { return value.starts_with('[') && value.ends_with(']'); }
  /// Whether the word after the flag is its value. If the value is optional, the word must
  /// have its extension, such as .json, so that an operand is not taken for it.
  bool takes(std::string_view word) const;
};

/// The flags that every command takes, such as --seed and --json.
const std::vector<Flag>& common_flags();

/// Values are checked as they are read, so read them all before any long work. Each reader takes
/// the name of a flag ("--out") or an operand ("TABLE"), and gives `fallback` if it is absent.
class Arguments {
 public:
  /// Takes `--flag value`, `--flag=value`, "-" as an operand, and only operands after "--".
  Arguments(std::span<const std::string> words, const std::vector<Operand>& operands,
            const std::vector<Flag>& flags);

  bool has(std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback = "") const;
  /// Every value of a repeatable flag.
  std::vector<std::string> texts(std::string_view name) const;
  /// The parts of "A,B,C", without the spaces around them.
  std::vector<std::string> list(std::string_view name) const;
  std::uint64_t seed() const;  ///< 0 by default.

  /// A finite number from `least` to `most`, and a whole one if `fallback` is an integer.
  template <class Number>
  Number number(std::string_view name, Number fallback, std::type_identity_t<Number> least,
                std::type_identity_t<Number> most = std::numeric_limits<Number>::max()) const {
    if (!has(name)) return fallback;
    if constexpr (std::floating_point<Number>) {
      return static_cast<Number>(real(name, least, most));
    } else {
      static_assert(std::signed_integral<Number>);
      return static_cast<Number>(whole(name, least, most));
    }
  }
  /// A finite number above 0.
  double positive(std::string_view name, double fallback) const;

  /// One of the words in the flag's description, such as "auto|full|diag".
  std::string choice(std::string_view name, std::string_view fallback) const;
  /// For example `choice("--method", Method::em, {{"em", Method::em}, ...})`.
  template <class Value>
  Value choice(std::string_view name, Value fallback,
               std::initializer_list<std::pair<const char*, Value>> meanings) const {
    if (!has(name)) return fallback;
    std::vector<std::string> words;
    for (const auto& meaning : meanings) words.emplace_back(meaning.first);
    return meanings.begin()[index_of_choice(name, words)].second;
  }

 private:
  struct Entry {
    std::string description;
    std::string spelling;  // As the user typed it, for messages.
    std::vector<std::string> values;
  };

  const Entry& entry(std::string_view name) const;
  void add(const Flag& flag, const std::string& spelling, std::string value);
  void add_operands(const std::vector<std::string>& given, const std::vector<Operand>& operands);
  std::int64_t whole(std::string_view name, std::int64_t least, std::int64_t most) const;
  double real(std::string_view name, double least, double most) const;
  std::size_t index_of_choice(std::string_view name, const std::vector<std::string>& words) const;

  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace polyad::cli
