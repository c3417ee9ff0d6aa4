// Layers: ops together with the parameters that they learn. Weights start as in PyTorch, in f32.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "polyad/ops.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// Owns named parameters, buffers (saved, but not learned) and child modules.
class Module {
 public:
  Module() = default;
  virtual ~Module() = default;
  Module(Module&&) = default;
  Module& operator=(Module&&) = default;

  /// This module's parameters and its children's, each once. It leaves out those frozen by
  /// set_requires_grad(false).
  std::vector<Tensor> parameters() const;
  /// For a module that backward() passed through, but that no optimizer then stepped.
  void clear_grads();
  /// Handles to all parameters and buffers, under names such as "encoder.0.weight". They
  /// follow later training, so clone them to keep a snapshot.
  NamedTensors state() const;
  /// Copies the values in. Throws, with nothing changed, and lists every name or shape that does
  /// not match. For PyTorch's weights, use load_pytorch_state().
  void load_state(const NamedTensors& state);

  /// The modules directly within this one, by name, in the order in which they were added.
  std::vector<std::pair<std::string, std::shared_ptr<const Module>>> children() const;
  /// Its name within the outermost module that it has been added to, such as "encoder.0".
  const std::string& path() const { return path_; }
  /// Sizes and settings for people to read, such as "784 -> 10, relu". See summarize().
  virtual std::string description() const { return {}; }

  /// Modules start in training mode. Batch norm and dropout behave differently outside it.
  void set_training(bool training);
  bool training() const { return training_; }
  /// Converts parameters and buffers in place. Do this before making an optimizer.
  void convert_to(DType dtype);

 protected:
  Tensor add_parameter(const std::string& name, Tensor initial);
  Tensor add_buffer(const std::string& name, Tensor initial);
  /// Returns work(). An InputError gets this module's path, unless one within it has given its own.
  template <std::invocable Work>
  auto named(const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      rethrow_named(error);
    }
  }
  template <std::derived_from<Module> Child>
  std::shared_ptr<Child> add_module(const std::string& name, std::shared_ptr<Child> child) {
    add_child(name, child);
    return child;
  }
  /// For a member such as `Linear& head = add_module("head", Linear(32, 10, rng));`.
  template <std::derived_from<Module> Child>
  Child& add_module(const std::string& name, Child child) {
    return *add_module(name, std::make_shared<Child>(std::move(child)));
  }
  /// Puts a module in the place of the child with this name. It takes on this module's mode.
  void replace_module(const std::string& name, const std::shared_ptr<Module>& child);

 private:
  struct Entry {
    std::string name;
    Tensor tensor;
    bool learned = false;
    std::shared_ptr<Module> child;
  };
  void add_child(const std::string& name, std::shared_ptr<Module> child);
  void add_entry(Entry entry);
  void set_path(std::string path);
  [[noreturn]] void rethrow_named(const InputError& error) const;
  void visit(const std::string& prefix,
             const std::function<void(const std::string&, const Entry&)>& visitor) const;

  std::vector<Entry> entries_;
  std::string path_;
  bool training_ = true;
};

/// A module from one tensor to another. Outside training mode, many threads may call it at once.
class Layer : public Module {
 public:
  virtual Tensor forward(const Tensor& x) const = 0;
  Tensor operator()(const Tensor& x) const;
};

/// Runs layers in order. They are named "0", "1" and so on.
class Sequential : public Layer {
 public:
  /// For example `net.add(Linear(784, 10, rng))`.
  template <std::derived_from<Layer> Child>
  Sequential& add(Child layer) {
    return add(std::make_shared<Child>(std::move(layer)));
  }
  Sequential& add(std::shared_ptr<Layer> layer);
  Layer& at(std::size_t index) const;
  /// Puts a layer in another's place, as in `net.replace(2, compress(net.at(2)))`. It takes on this
  /// module's mode. Make a new optimizer afterwards.
  template <std::derived_from<Layer> Child>
  void replace(std::size_t index, Child layer) {
    replace(index, std::make_shared<Child>(std::move(layer)));
  }
  void replace(std::size_t index, std::shared_ptr<Layer> layer);
  Tensor forward(const Tensor& x) const override;

 private:
  std::vector<std::shared_ptr<Layer>> layers_;
};

/// Any function without parameters: `Lambda([](const Tensor& x) { return tanh(x); })`.
class Lambda : public Layer {
 public:
  explicit Lambda(std::function<Tensor(const Tensor&)> function) : function_(std::move(function)) {}
  Tensor forward(const Tensor& x) const override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

/// Gives each sample a new shape. `Reshape({-1})` flattens.
class Reshape : public Layer {
 public:
  explicit Reshape(const Shape& sample_shape) : sample_shape_(sample_shape) {}
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;

 private:
  Shape sample_shape_;
};

enum class Bias { learned, none };

/// Parameters: "weight" [in, out] and "bias".
class Linear : public Layer {
 public:
  Linear(std::int64_t in, std::int64_t out, Rng& rng, Activation activation = {},
         Bias bias = Bias::learned);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;
  Activation activation() const { return activation_; }

 private:
  Tensor weight_, bias_;
  Activation activation_;
};

/// Maps i32 indices to rows of "weight" [count, width], which starts normal with this deviation.
class Embedding : public Layer {
 public:
  Embedding(std::int64_t count, std::int64_t width, Rng& rng, double deviation = 1);
  Tensor forward(const Tensor& indices) const override;
  std::string description() const override;

 private:
  Tensor weight_;
};

/// Parameters: "weight" [height, width, in / groups, out] and "bias".
class Conv2d : public Layer {
 public:
  Conv2d(std::int64_t in, std::int64_t out, Size2d kernel, Rng& rng,
         const ConvOptions& options = {}, Bias bias = Bias::learned);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;
  const ConvOptions& options() const { return options_; }

 private:
  Tensor weight_, bias_;
  ConvOptions options_;
};

/// Parameters: "weight" [height, width, out / groups, in] and "bias".
class ConvTranspose2d : public Layer {
 public:
  ConvTranspose2d(std::int64_t in, std::int64_t out, Size2d kernel, Rng& rng,
                  const ConvOptions& options = {}, Bias bias = Bias::learned);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;
  const ConvOptions& options() const { return options_; }

 private:
  Tensor weight_, bias_;
  ConvOptions options_;
};

/// For x [batch, length, in]. Parameters: "weight" [kernel, in / groups, out] and "bias".
class Conv1d : public Layer {
 public:
  Conv1d(std::int64_t in, std::int64_t out, std::int64_t kernel, Rng& rng,
         const Conv1dOptions& options = {}, Bias bias = Bias::learned);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;
  const Conv1dOptions& options() const { return options_; }

 private:
  Tensor weight_, bias_;
  Conv1dOptions options_;
};

/// Parameters: "scale" and "shift". Buffers: "running_mean" and "running_variance".
class BatchNorm : public Layer {
 public:
  explicit BatchNorm(std::int64_t channels, const BatchNormOptions& options = {});
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;

 private:
  Tensor scale_, shift_, running_mean_, running_variance_;
  BatchNormOptions options_;
};

/// Over the last axis. Parameters: "scale" and "shift".
class LayerNorm : public Layer {
 public:
  explicit LayerNorm(std::int64_t channels, double epsilon = 1e-5, Bias shift = Bias::learned);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;

 private:
  Tensor scale_, shift_;
  double epsilon_;
};

/// Over the last axis. Parameter: "scale".
class RmsNorm : public Layer {
 public:
  explicit RmsNorm(std::int64_t channels, double epsilon = 0x1p-23);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;

 private:
  Tensor scale_;
  double epsilon_;
};

/// Parameters: "scale" and "shift".
class GroupNorm : public Layer {
 public:
  GroupNorm(std::int64_t groups, std::int64_t channels, double epsilon = 1e-5);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;

 private:
  Tensor scale_, shift_;
  std::int64_t groups_;
  double epsilon_;
};

/// Which positions each position sees. `earlier` is causal, and includes the position itself.
enum class Attends { all, earlier };

/// Self-attention over x [batch, time, width]. Parameters: "input_weight" [width, 3 width] for the
/// queries, keys and values, "input_bias", "output_weight" [width, width] and "output_bias".
class MultiHeadAttention : public Layer {
 public:
  MultiHeadAttention(std::int64_t width, std::int64_t heads, Rng& rng,
                     Attends attends = Attends::all, Bias bias = Bias::learned);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;
  /// With the keys and values from `context`, which may be x. A mask or a bias is [queries, keys]
  /// or [batch, heads, queries, keys], where any extent may be 1.
  Tensor attend(const Tensor& x, const Tensor& context, AttentionOptions options = {}) const;

 private:
  Tensor input_weight_, input_bias_, output_weight_, output_bias_;
  std::int64_t heads_;
  Attends attends_;
};

struct RecurrentOptions {
  int layers = 1;
  bool bidirectional = false;  ///< The outputs of the two directions then lie side by side.
  Bias bias = Bias::learned;
};

/// Maps x [batch, time, in] to the last layer's outputs at every step. Parameters, for layer N:
/// "input_weight.N", "hidden_weight.N", "input_bias.N" and "hidden_bias.N", as in RecurrentWeights.
/// Those of the second direction end in "_reverse".
class RecurrentLayer : public Layer {
 public:
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;
  /// The same from a state, and with the last state. Both are [layers * directions, batch, hidden].
  RecurrentResult run(const Tensor& x, const RecurrentState& start = {}) const;

 private:
  friend class Lstm;
  friend class Gru;
  using Op = RecurrentResult (*)(const Tensor&, const RecurrentWeights&, const RecurrentState&);
  RecurrentLayer(const char* name, Op op, std::int64_t gates, std::int64_t in, std::int64_t hidden,
                 Rng& rng, const RecurrentOptions& options);

  Op op_;
  std::int64_t directions_;
  std::vector<RecurrentWeights> passes_;
};

class Lstm : public RecurrentLayer {
 public:
  Lstm(std::int64_t in, std::int64_t hidden, Rng& rng, const RecurrentOptions& options = {});
};

class Gru : public RecurrentLayer {
 public:
  Gru(std::int64_t in, std::int64_t hidden, Rng& rng, const RecurrentOptions& options = {});
};

/// The identity outside training mode. Buffer: "masks", the seed of its masks (one draw
/// from `rng`) and the number made so far, so that a run can resume exactly.
class Dropout : public Layer {
 public:
  Dropout(double probability, Rng& rng);
  Tensor forward(const Tensor& x) const override;
  std::string description() const override;

 private:
  double probability_;
  mutable Tensor masks_;
};

class MaxPool2d : public Lambda {
 public:
  explicit MaxPool2d(Size2d window, Size2d stride = 0, Size2d padding = 0);
};

class AvgPool2d : public Lambda {
 public:
  explicit AvgPool2d(Size2d window, Size2d stride = 0, Size2d padding = 0);
};

class GlobalAvgPool2d : public Lambda {
 public:
  GlobalAvgPool2d();
};

class Upsample : public Lambda {
 public:
  explicit Upsample(Size2d factor, const UpsampleOptions& options = {});
};

/// The map W x_2 y_1 x_3 y_2 ... from one vector per mode to one vector, where the tensor W is
/// stored in factors and never formed. Input i is [batch, extents[i]], or i32 indices [batch] that
/// stand for one-hot rows. The result is [batch, out].
class MultilinearLayer : public Module {
 public:
  virtual Tensor forward(std::span<const Tensor> inputs) const = 0;
  Tensor operator()(std::span<const Tensor> inputs) const { return forward(inputs); }
  Tensor operator()(std::initializer_list<Tensor> inputs) const {
    return forward({inputs.begin(), inputs.size()});
  }
};

/// W as a sum of `rank` outer products. Parameters, normal with this deviation at the start:
/// "factor.i" [extents[i], rank] and "output" [rank, out].
class CpLayer : public MultilinearLayer {
 public:
  CpLayer(const std::vector<std::int64_t>& extents, std::int64_t out, std::int64_t rank, Rng& rng,
          double deviation = 0.3);
  Tensor forward(std::span<const Tensor> inputs) const override;
  std::string description() const override;

 private:
  std::vector<Tensor> factors_;
  Tensor output_;
};

/// W as a core with one factor per mode. Parameters, normal with this deviation at the start:
/// "factor.i" [extents[i], ranks[i]], "core" [product of ranks, out_rank] with the last mode
/// varying fastest, and "output" [out_rank, out].
class TuckerLayer : public MultilinearLayer {
 public:
  TuckerLayer(const std::vector<std::int64_t>& extents, std::int64_t out,
              const std::vector<std::int64_t>& ranks, std::int64_t out_rank, Rng& rng,
              double deviation = 0.3);
  Tensor forward(std::span<const Tensor> inputs) const override;
  std::string description() const override;

 private:
  std::vector<Tensor> factors_;
  Tensor core_, output_;
};

}  // namespace polyad
#pragma GCC visibility pop
