// Looking inside the engine: graphs, gradients, layers, what a VAE has learned, time and NaNs.
//
// These tools cost next to nothing until they are used, and a static program links only those that
// it uses. use_kernels("reference") in runtime.hpp belongs with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "polyad/nn.hpp"
#include "polyad/tensor.hpp"
#include "polyad/vae.hpp"

#pragma GCC visibility push(default)
namespace polyad {

// Graphs

/// The graph behind `result` in Graphviz's DOT language, with each tensor's op, shape and the norm
/// of the gradient of sum(result) with respect to it. Call it before backward(), which frees the
/// graph: this leaves the graph and all gradients as they were. `names` labels any of the tensors,
/// as in `to_dot(loss, network.state())`.
std::string to_dot(const Tensor& result, const NamedTensors& names = {});

// Gradients

struct GradientCheckOptions {
  double step = 1e-6;
  double tolerance = 1e-6;
};

/// The element at which backward() and finite differences differ most.
struct GradientCheck {
  bool passed = false;
  double error = 0;  ///< Relative to that input's largest gradient. Infinite for a NaN.
  std::size_t input = 0;
  std::int64_t element = 0;  ///< In row-major order.
  double analytic = 0, numeric = 0;
};

/// Compares backward() with central differences, for every element of these f64 tensors.
/// `function` must compute the same tensor, of any shape, from them each time:
/// `check_gradients({a, b}, [&] { return matmul(a, b); })`. The inputs are left unchanged.
GradientCheck check_gradients(const std::vector<Tensor>& inputs,
                              const std::function<Tensor()>& function,
                              const GradientCheckOptions& options = {});
std::string to_string(const GradientCheck& check);
std::ostream& operator<<(std::ostream& stream, const GradientCheck& check);

// Layers

struct LayerSummary {
  std::string name;             ///< Such as "encoder.0". Empty for the module itself.
  std::string type;             ///< The class, such as "Conv2d".
  std::string description;      ///< From Module::description().
  std::int64_t parameters = 0;  ///< The values that it and its children learn.
};

/// The module and all those within it, each before its children.
std::vector<LayerSummary> summarize(const Module& module);
std::string to_string(const Module& module);  ///< The same as a table.
std::ostream& operator<<(std::ostream& stream, const Module& module);

// VAEs

struct VaeLayerSummary : LayerSummary {
  /// The shape of its result for one picture. The parts that take labels have none.
  std::optional<Shape> output;
};

/// The whole model and all the layers within it, each before its children.
std::vector<VaeLayerSummary> summarize(const Vae& model);

/// The part of the prior's mean M(y) that depends on exactly one attribute, or on exactly one set
/// of them, as in an analysis of variance. Sizes are lengths in the latent space, where the prior's
/// standard deviation is 1.
struct VaeEffect {
  struct Part {
    Combination values;  ///< Has `any_value` for the other attributes.
    double size = 0;
  };

  std::vector<std::string> attributes;
  double size = 0;          ///< The root mean square of the parts' sizes.
  std::vector<Part> parts;  ///< One for each combination of their values, the largest first.
};

/// Each attribute's main effect, and then each interaction that the prior models. The baselines,
/// `cvae` and `vamp`, have none.
std::vector<VaeEffect> vae_effects(const Vae& model);

// Time and memory

/// All calls of one op in one direction, or of one stage of other work.
struct ProfileEntry {
  std::string name;
  std::string pass;  ///< "forward" or "backward" for an op, and otherwise empty.
  std::int64_t calls = 0;
  /// The time without that of the entries nested in it. The times of calls that run side by side on
  /// several threads are added up.
  double seconds = 0;
  double inclusive_seconds = 0;  ///< Includes the entries nested in it on the same thread.
  /// Counted for the plain kernels: 2 for a multiply-add, and 1 for any function of an element.
  double flops = 0;
  std::uint64_t allocated_bytes = 0;  ///< Asked of the memory pool by the calling thread.
  std::size_t peak_bytes = 0;         ///< The most that the whole pool had in use meanwhile.

  double gflops_per_second() const { return seconds > 0 ? flops / seconds / 1e9 : 0; }
};

struct Profile {
  std::vector<ProfileEntry> entries;  ///< The slowest first.
  double seconds = 0;                 ///< On the clock, since the profiler started.
  double outside_seconds = 0;         ///< The part in which no thread was in any entry.
  std::size_t peak_bytes = 0;
  std::int64_t untraced_calls = 0;  ///< The calls that came after the trace was full.
};

std::string to_string(const Profile& profile);  ///< A table.
std::ostream& operator<<(std::ostream& stream, const Profile& profile);

namespace detail {
struct Recording;
}

/// While one lives, it measures the ops of all threads. Only one may live at a time.
class Profiler {
 public:
  static constexpr std::size_t usual_traced_calls = 200'000;

  /// The trace keeps the first calls, at about 160 bytes each. The profile counts all.
  explicit Profiler(std::size_t most_traced_calls = usual_traced_calls);
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// These cover the calls that have ended so far.
  Profile profile() const;
  std::string chrome_trace() const;  ///< JSON, for Perfetto or chrome://tracing.

 private:
  std::unique_ptr<detail::Recording> recording_;
};

/// Gives a scope of your own, such as the loops of a custom op, an entry in the profile.
class ProfileScope {
 public:
  [[nodiscard]] explicit ProfileScope(const char* name, double flops = 0);
  ~ProfileScope();
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;

 private:
  bool is_open_ = false;
};

// NaNs

/// While one lives, the first op, gradient or optimizer step that produces a NaN, on any thread,
/// throws an Error that names it and describes its inputs. A NaN that no op produced is reported
/// where it first meets a tensor that requires a gradient.
class NanCheck {
 public:
  [[nodiscard]] NanCheck();
  ~NanCheck();
  NanCheck(const NanCheck&) = delete;
  NanCheck& operator=(const NanCheck&) = delete;
};

}  // namespace polyad
#pragma GCC visibility pop
