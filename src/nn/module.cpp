// The tree of named parameters and buffers.
#include <algorithm>

#include "autograd/state.hpp"
#include "nn/assign_by_name.hpp"
#include "nn/paths.hpp"
#include "polyad/nn.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

// An error that names its layer already.
class LayerError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace

void Module::add_entry(Entry entry) {
  require(entry.tensor.defined() || entry.child != nullptr, "Module: '", entry.name,
          "' is undefined");
  require(std::ranges::find(entries_, entry.name, &Entry::name) == entries_.end(),
          "Module: the name '", entry.name, "' is already taken");
  entries_.push_back(std::move(entry));
}

Tensor Module::add_parameter(const std::string& name, Tensor initial) {
  add_entry({name, initial, true, nullptr});
  // A parameter is a leaf, even if its starting values were computed from another.
  if (!is_leaf(initial)) initial.set_requires_grad(false);
  return initial.set_requires_grad();
}

Tensor Module::add_buffer(const std::string& name, Tensor initial) {
  add_entry({name, initial, false, nullptr});
  return initial;
}

void Module::add_child(const std::string& name, std::shared_ptr<Module> child) {
  add_entry({name, {}, false, std::move(child)});
  entries_.back().child->set_path(joined_path(path_, name));
}

void Module::replace_module(const std::string& name, const std::shared_ptr<Module>& child) {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  require(entry != entries_.end() && entry->child != nullptr, "Module: there is no child '", name,
          "'");
  require(child != nullptr, "Module: '", name, "' is undefined");
  entry->child = child;
  child->set_path(joined_path(path_, name));
  child->set_training(training_);
}

void Module::set_path(std::string path) {
  path_ = std::move(path);
  for (const Entry& entry : entries_) {
    if (entry.child != nullptr) entry.child->set_path(joined_path(path_, entry.name));
  }
}

void Module::rethrow_named(const InputError& error) const {
  if (path_.empty() || dynamic_cast<const LayerError*>(&error) != nullptr) throw;
  const std::string about = description();
  throw LayerError(
      join_text("layer '", path_, about.empty() ? "'" : "' (" + about + ")", ": ", error.what()));
}

Tensor Layer::operator()(const Tensor& x) const {
  return named([&] { return forward(x); });
}

void Module::visit(const std::string& prefix,
                   const std::function<void(const std::string&, const Entry&)>& visitor) const {
  for (const Entry& entry : entries_) {
    if (entry.child != nullptr) {
      entry.child->visit(prefix + entry.name + ".", visitor);
    } else {
      visitor(prefix + entry.name, entry);
    }
  }
}

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> found;
  visit("", [&](const std::string& /*name*/, const Entry& entry) {
    if (entry.learned && entry.tensor.requires_grad() &&
        std::ranges::find(found, storage_of(entry.tensor), storage_of) == found.end())
      found.push_back(entry.tensor);
  });
  return found;
}

void Module::clear_grads() {
  for (Tensor& parameter : parameters()) parameter.clear_grad();
}

NamedTensors Module::state() const {
  NamedTensors named;
  visit("", [&](const std::string& name, const Entry& entry) {
    require(named.emplace(name, entry.tensor).second, "Module: two tensors are named '", name, "'");
  });
  return named;
}

void Module::load_state(const NamedTensors& state) {
  assign_by_name("load_state", state, this->state());
}

std::vector<std::pair<std::string, std::shared_ptr<const Module>>> Module::children() const {
  std::vector<std::pair<std::string, std::shared_ptr<const Module>>> found;
  for (const Entry& entry : entries_) {
    if (entry.child != nullptr) found.emplace_back(entry.name, entry.child);
  }
  return found;
}

void Module::set_training(bool training) {
  training_ = training;
  for (const Entry& entry : entries_) {
    if (entry.child != nullptr) entry.child->set_training(training);
  }
}

void Module::convert_to(DType dtype) {
  require(dtype != DType::i32, "convert_to: parameters must be f32 or f64, not i32");
  visit("", [&](const std::string& /*name*/, const Entry& entry) {
    if (entry.tensor.dtype() == dtype || entry.tensor.dtype() == DType::i32) return;
    Tensor converted = cast(entry.tensor.detach(), dtype);
    converted.set_requires_grad(entry.tensor.requires_grad());
    // Replacing the shared state reaches the handles that the layers hold, too.
    detail::TensorAccess::state(entry.tensor) = detail::TensorAccess::state(converted);
  });
}

}  // namespace polyad
