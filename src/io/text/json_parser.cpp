// Parsing JSON text.
#include <algorithm>
#include <charconv>

#include "io/files/limits.hpp"
#include "io/text/unicode.hpp"
#include "polyad/json.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {

class JsonParser {
 public:
  JsonParser(std::string_view text, std::string_view source)
      : rest_(text), source_(source), size_(text.size()) {}

  Json document() {
    Json result = value(1);
    skip_blanks();
    check(rest_.empty(), "text follows the value");
    return result;
  }

 private:
  void check(bool condition, std::string_view problem) const {
    require(condition, source_, ": ", problem, " at byte ", size_ - rest_.size());
  }

  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  bool take_symbol(std::string_view symbol) {
    skip_blanks();
    return take(symbol);
  }

  Json value(int depth) {
    check(depth <= Json::max_depth, "the nesting passes the limit of 64 levels");
    check(++values_ <= limits::json_values, "the count of values passes the limit");
    if (take_symbol("{")) return object(depth);
    if (take("[")) return array(depth);
    if (take("\"")) return string();
    if (take("true")) return true;
    if (take("false")) return false;
    return take("null") ? Json() : number();
  }

  Json array(int depth) {
    Json result = Json::array();
    if (take_symbol("]")) return result;
    do {
      result.push_back(value(depth + 1));
    } while (take_symbol(","));
    check(take("]"), "expected ',' or ']'");
    return result;
  }

  Json object(int depth) {
    Json result = Json::object();
    if (take_symbol("}")) return result;
    do {
      check(take_symbol("\""), "expected a key in quotes");
      result.keys_.push_back(string());
      check(take_symbol(":"), "expected ':'");
      result.items_.push_back(value(depth + 1));
    } while (take_symbol(","));
    check(take("}"), "expected ',' or '}'");

    std::vector<std::string_view> keys(result.keys_.begin(), result.keys_.end());
    std::sort(keys.begin(), keys.end());
    if (const auto twin = std::adjacent_find(keys.begin(), keys.end()); twin != keys.end()) {
      reject(source_, ": the key ", in_quotes(*twin), " appears twice");
    }
    return result;
  }

  char32_t code_unit() {
    unsigned unit = 0;
    const char* first = rest_.data();
    check(rest_.size() >= 4 && std::from_chars(first, first + 4, unit, 16).ptr == first + 4,
          "expected four hexadecimal digits");
    rest_.remove_prefix(4);
    return unit;
  }

  char32_t escaped_character() {
    constexpr std::string_view letters = "\"\\/bfnrt", meanings = "\"\\/\b\f\n\r\t";
    for (std::size_t i = 0; i < letters.size(); ++i) {
      if (take(letters.substr(i, 1))) return static_cast<unsigned char>(meanings[i]);
    }
    check(take("u"), "unknown escape");
    const char32_t unit = code_unit();
    if (unit < 0xD800 || unit >= 0xE000) return unit;
    return take("\\u") ? join_surrogates(unit, code_unit()) : invalid_character;
  }

  std::string string() {
    std::string text;
    while (!take("\"")) {
      check(!rest_.empty() && static_cast<unsigned char>(rest_[0]) >= ' ', "unfinished text");
      const char32_t character = take("\\") ? escaped_character() : take_character(rest_);
      check(character != invalid_character, "invalid Unicode");
      append_utf8(text, character);
    }
    return text;
  }

  void digits() {
    check(!rest_.empty() && is_digit(rest_.front()), "expected a value");
    while (!rest_.empty() && is_digit(rest_.front())) rest_.remove_prefix(1);
  }

  Json number() {
    const char* first = rest_.data();
    take("-");
    if (!take("0")) digits();
    if (take(".")) digits();
    if (take("e") || take("E")) {
      if (!take("+")) take("-");
      digits();
    }
    const char* last = rest_.data();
    std::int64_t integer = 0;
    const auto [end, error] = std::from_chars(first, last, integer);
    if (end == last && error == std::errc()) return integer;
    double real = 0;
    check(std::from_chars(first, last, real).ec == std::errc(), "a number is out of range");
    return real;
  }

  std::string_view rest_, source_;
  std::size_t size_;
  std::int64_t values_ = 0;
};

Json Json::parse(std::string_view text, std::string_view source) {
  return JsonParser(text, source).document();
}

}  // namespace polyad
