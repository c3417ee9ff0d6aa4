// A small JSON value. Objects keep their keys in the order of insertion.
// polyad.hpp does not include this header.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace polyad {

class Json {
 public:
  enum class Type { null, boolean, integer, real, string, array, object };

  Json() = default;
  Json(bool value) : type_(Type::boolean), integer_(value ? 1 : 0) {}
  template <std::integral T>
  Json(T value) : type_(Type::integer), integer_(static_cast<std::int64_t>(value)) {}
  Json(double value) : type_(Type::real), real_(value) {}
  Json(std::string value) : type_(Type::string), string_(std::move(value)) {}
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  template <class T>
  Json(const std::vector<T>& values) : type_(Type::array), items_(values.begin(), values.end()) {}

  static Json array();
  /// For example `Json::object({{"rows", 272}, {"columns", names}})`.
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});

  /// Errors name `source`. Refuses repeated keys, and nesting beyond 64 levels.
  static Json parse(std::string_view text, std::string_view source = "JSON");
  /// One line if indent is 0. Doubles read back exactly; NaN and infinities become null.
  std::string dump(int indent = 0) const;

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::null; }

  /// These throw InputError for a value of another type.
  bool as_bool() const;
  std::int64_t as_integer() const;
  double as_number() const;
  const std::string& as_string() const;
  std::vector<std::string> as_strings() const;
  /// An array's items, or an object's values in the order of keys().
  const std::vector<Json>& items() const;
  const std::vector<std::string>& keys() const;

  const Json* find(std::string_view key) const;  ///< Null if absent.
  const Json& at(std::string_view key) const;    ///< Throws if absent.
  /// Adds the key if it is absent. A null value becomes an object.
  Json& operator[](std::string_view key);
  /// A null value becomes an array.
  void push_back(Json item);

  bool operator==(const Json& other) const;

 private:
  friend class JsonParser;
  static constexpr int max_depth = 64;

  void expect(Type type) const;

  Type type_ = Type::null;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string string_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

struct Attribute;
struct MixtureCandidate;

/// These lists as model files store them, and as the program's --json prints them.
Json attributes_json(const std::vector<Attribute>& attributes);
Json candidates_json(const std::vector<MixtureCandidate>& candidates);

}  // namespace polyad
#pragma GCC visibility pop
