// Building, reading and printing a JSON value.
#include "polyad/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/text/cells.hpp"
#include "io/text/unicode.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

void write_string(std::string& out, std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  out += '"';
  while (!text.empty()) {
    const char32_t c = take_character(text);
    if (c == '"' || c == '\\') out += '\\';
    if (c >= ' ') {
      append_utf8(out, c);
    } else {
      out += c == '\n' ? "\\n" : join_text("\\u00", hex[c >> 4], hex[c & 15]);
    }
  }
  out += '"';
}

/// Always with a point or an exponent, so that it reads back as a real.
std::string real_text(double value) {
  if (!std::isfinite(value)) return "null";
  const std::string text = exact_text(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

void write_value(std::string& out, const Json& value, int indent, int depth);

void write_container(std::string& out, const Json& value, int indent, int depth) {
  const bool is_object = value.type() == Json::Type::object;
  const std::vector<Json>& items = value.items();
  const auto is_container = [](const Json& item) { return item.type() >= Json::Type::array; };
  const bool breaks_lines =
      indent > 0 && (is_object ? !items.empty() : std::ranges::any_of(items, is_container));
  const auto start_line = [&](int level) {
    if (breaks_lines) out.append("\n").append(static_cast<std::size_t>(indent) * level, ' ');
  };
  out += is_object ? '{' : '[';
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out += indent > 0 && !breaks_lines ? ", " : ",";
    start_line(depth + 1);
    if (is_object) {
      write_string(out, value.keys()[i]);
      out += indent > 0 ? ": " : ":";
    }
    write_value(out, items[i], indent, depth + 1);
  }
  start_line(depth);
  out += is_object ? '}' : ']';
}

void write_value(std::string& out, const Json& value, int indent, int depth) {
  switch (value.type()) {
    case Json::Type::null: out += "null"; break;
    case Json::Type::boolean: out += value.as_bool() ? "true" : "false"; break;
    case Json::Type::integer: out += std::to_string(value.as_integer()); break;
    case Json::Type::real: out += real_text(value.as_number()); break;
    case Json::Type::string: write_string(out, value.as_string()); break;
    default: write_container(out, value, indent, depth);
  }
}

}  // namespace

Json Json::array() { return std::vector<Json>(); }

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result;
  result.type_ = Type::object;
  for (const auto& [key, value] : members) result[key] = value;
  return result;
}

std::string Json::dump(int indent) const {
  std::string out;
  write_value(out, *this, indent, 0);
  return out;
}

void Json::expect(Type type) const {
  static constexpr std::array words{"null", "true or false", "a whole number", "a number",
                                    "text", "a list",        "an object"};
  if (type == type_) return;
  // Not by dump(), which would link the printing of reals into programs that only read.
  const std::string found = type_ == Type::string    ? in_quotes(string_)
                            : type_ == Type::integer ? join_text(integer_)
                            : type_ == Type::real    ? join_text("the real number ", real_)
                                                     : words[static_cast<int>(type_)];
  reject("expected ", words[static_cast<int>(type)], " but found ", found);
}

bool Json::as_bool() const {
  expect(Type::boolean);
  return integer_ != 0;
}

std::int64_t Json::as_integer() const {
  expect(Type::integer);
  return integer_;
}

double Json::as_number() const {
  if (type_ == Type::integer) return static_cast<double>(integer_);
  expect(Type::real);
  return real_;
}

const std::string& Json::as_string() const {
  expect(Type::string);
  return string_;
}

std::vector<std::string> Json::as_strings() const {
  expect(Type::array);
  std::vector<std::string> strings;
  strings.reserve(items_.size());
  for (const Json& item : items_) strings.push_back(item.as_string());
  return strings;
}

const std::vector<Json>& Json::items() const {
  if (type_ != Type::object) expect(Type::array);
  return items_;
}

const std::vector<std::string>& Json::keys() const {
  expect(Type::object);
  return keys_;
}

const Json* Json::find(std::string_view key) const {
  const auto match = std::find(keys().begin(), keys_.end(), key);
  return match == keys_.end() ? nullptr : &items_[match - keys_.begin()];
}

const Json& Json::at(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) reject("the entry ", in_quotes(key), " is missing");
  return *value;
}

Json& Json::operator[](std::string_view key) {
  if (is_null()) type_ = Type::object;
  if (const Json* value = find(key)) return items_[value - items_.data()];
  keys_.emplace_back(key);
  return items_.emplace_back();
}

void Json::push_back(Json item) {
  if (is_null()) type_ = Type::array;
  expect(Type::array);
  items_.push_back(std::move(item));
}

// Written out, because defaulting it for a recursive type crashes clang 14.
bool Json::operator==(const Json& other) const {
  return type_ == other.type_ && integer_ == other.integer_ && real_ == other.real_ &&
         string_ == other.string_ && keys_ == other.keys_ && items_ == other.items_;
}

}  // namespace polyad
