// Naming the op that made the first NaN.
#include "inspect/nan_check.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>

#include "autograd/checker.hpp"
#include "backend/descriptors.hpp"
#include "polyad/inspect.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

std::optional<Index> first_nan(const Tensor& x) {
  std::optional<Index> offset;
  if (!x.defined() || x.dtype() == DType::i32) return offset;
  with_real_type(x.dtype(), [&]<class T>(T) {
    const std::span<const T> values = x.values<T>();
    const auto found = std::ranges::find_if(values, [](T value) { return std::isnan(value); });
    if (found != values.end()) offset = found - values.begin();
  });
  return offset;
}

// For example "at [0, 2] of f32 [4, 3]".
std::string place_of_nan(const Tensor& x) {
  Shape position = x.shape();
  Index offset = first_nan(x).value_or(0);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    position[axis] = offset % x.shape()[axis];
    offset /= x.shape()[axis];
  }
  return join_text(x.rank() > 0 ? join_text("at ", position, " of ") : "in ", x.dtype(), " ",
                   x.shape());
}

// The range shows the usual causes: an infinity, a zero or a negative number.
std::string describe_values(const Tensor& x) {
  const std::string kind = join_text(x.dtype(), " ", x.shape());
  if (x.size() == 0) return kind;
  if (first_nan(x)) return kind + ", with a NaN";
  const auto [least, most] = std::ranges::minmax(x.to_vector());
  return least == most ? join_text(kind, ", equal to ", least)
                       : join_text(kind, ", from ", least, " to ", most);
}

// The op that the program called, and the part of it if it is made of others.
std::string op_name(const char* op, const OpCall& call) {
  if (call.name == nullptr || std::string_view(op) == call.name) return op;
  return join_text(call.name, " (in its ", op, ")");
}

class NanChecker final : public Checker {
 public:
  void check_result(const char* op, const Tensor& result,
                    std::span<const Tensor> inputs) const override {
    // A backward closure may compute a NaN and then mask it out, so its inner ops are not checked.
    if (current_op().work != Work::forward || !first_nan(result)) return;
    const auto with_nan =
        std::ranges::find_if(inputs, [](const Tensor& x) { return first_nan(x).has_value(); });
    if (with_nan != inputs.end()) {
      // Where no input needs a gradient, the NaN may be a missing value in the data.
      if (std::ranges::none_of(inputs, &Tensor::requires_grad)) return;
      throw Error(join_text(op_name(op, current_op()), " was given a NaN that no op produced, as ",
                            "input ", with_nan - inputs.begin(), ", ", place_of_nan(*with_nan),
                            ". Look at the data and the starting values"));
    }
    std::string message =
        join_text(op_name(op, current_op()), " produced a NaN ", place_of_nan(result));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].defined())
        message += join_text(". Input ", i, " is ", describe_values(inputs[i]));
    }
    throw Error(message);
  }

  void check_gradient(const detail::Node& node, std::size_t input, const Tensor& part,
                      const Tensor& total) const override {
    if (UncheckedGradients::active() || !first_nan(total)) return;
    const std::string start = join_text("backward of ", op_name(node.op, node.call));
    if (first_nan(part)) {
      throw Error(join_text(start, " produced a NaN in the gradient of input ", input, ", ",
                            place_of_nan(part)));
    }
    throw Error(join_text(start, " added to the gradient of input ", input,
                          ", and the sum has a NaN ", place_of_nan(total), ". What it added is ",
                          describe_values(part)));
  }

  void check_update(std::size_t index, const Tensor& parameter,
                    const Tensor& gradient) const override {
    if (!first_nan(parameter)) return;
    throw Error(join_text("the optimizer's step produced a NaN in parameter ", index, ", ",
                          place_of_nan(parameter), ". Its gradient is ",
                          describe_values(gradient)));
  }

  void check_number(const char* source, const char* name, double value) const override {
    if (std::isnan(value)) throw Error(join_text(source, " produced a NaN as ", name));
  }
};

void change_check_count(int change) {
  static constinit const NanChecker checker;
  static std::mutex mutex;
  static int count = 0;
  const std::lock_guard lock(mutex);
  count += change;
  active_checker = count > 0 ? &checker : nullptr;
  watcher_count += change;
}

}  // namespace

NanCheck::NanCheck() { change_check_count(1); }
NanCheck::~NanCheck() { change_check_count(-1); }

}  // namespace polyad
