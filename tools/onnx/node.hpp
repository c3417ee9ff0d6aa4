// One ONNX node with its inputs, and the table of the operators that Polyad's ops can stand for.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "polyad/json.hpp"
#include "polyad/polyad.hpp"

namespace polyad::onnx {

using Integers = std::vector<std::int64_t>;
using Tensors = std::vector<Tensor>;

/// Thrown for a variant of an operator that Polyad does not offer.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void decline_if(bool condition, const char* variant) {
  if (condition) throw Declined(variant);
}

inline Integers integers_of(const Tensor& x) {
  const auto values = x.values<std::int32_t>();
  return {values.begin(), values.end()};
}

struct Node {
  NamedTensors inputs;
  Json attributes;

  /// Undefined if that input was left out.
  Tensor operator[](int input) const {
    const auto found = inputs.find(std::to_string(input));
    return found != inputs.end() ? found->second : Tensor();
  }
  Tensors all() const {
    Tensors found;
    for (int i = 0; i < std::ssize(inputs); ++i) found.push_back((*this)[i]);
    return found;
  }

  bool has(const char* name) const { return attributes.find(name) != nullptr; }
  double number(const char* name, double otherwise) const {
    return has(name) ? attributes.at(name).as_number() : otherwise;
  }
  int integer(const char* name, int otherwise = 0) const {
    return static_cast<int>(number(name, otherwise));
  }
  std::string text(const char* name, const char* otherwise) const {
    return has(name) ? attributes.at(name).as_string() : otherwise;
  }
  /// From the attribute, or else from the input with this number.
  Integers integers(const char* name, Integers otherwise = {}, int input = -1) const {
    if (!has(name))
      return (*this)[input].defined() ? integers_of((*this)[input]) : std::move(otherwise);
    Integers found;
    for (const Json& item : attributes.at(name).items()) found.push_back(item.as_integer());
    return found;
  }
};

struct Outputs : Tensors {
  Outputs(const Tensor& only) : Tensors{only} {}
  Outputs(Tensors all) : Tensors(std::move(all)) {}
};

using Operators = std::map<std::string, std::function<Outputs(const Node&)>>;

Operators array_operators();
Operators network_operators();

}  // namespace polyad::onnx
