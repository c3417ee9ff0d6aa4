// Replacing a layer by a chain of smaller ones, whose weights are the factors of its own.
#include <algorithm>
#include <cmath>
#include <functional>
#include <typeinfo>

#include "ops/support.hpp"
#include "polyad/decompose.hpp"
#include "polyad/linalg.hpp"

namespace polyad {
namespace {

constexpr const char* op = "compress";

// Appends layers with given weights. The last one takes the original's bias and activation.
class Chain {
 public:
  Chain(Tensor bias, Activation activation) : bias_(std::move(bias)), activation_(activation) {}

  // A weight of two axes makes a Linear, and one of four a Conv2d.
  void add(const Tensor& weight, ConvOptions options = {}) {
    options.activation = {};
    append(weight, {}, options);
  }

  Sequential finish(const Tensor& weight, ConvOptions options = {}) {
    options.activation = activation_;
    append(weight, bias_, options);
    return std::move(layers_);
  }

 private:
  void append(const Tensor& weight, const Tensor& bias, const ConvOptions& options) {
    Rng rng;
    const Shape& shape = weight.shape();
    const Bias kind = bias.defined() ? Bias::learned : Bias::none;
    std::shared_ptr<Layer> layer;
    if (weight.rank() == 2) {
      layer = std::make_shared<Linear>(shape[0], shape[1], rng, options.activation, kind);
    } else {
      layer = std::make_shared<Conv2d>(shape[2] * options.groups, shape[3],
                                       Size2d{shape[0], shape[1]}, rng, options, kind);
    }
    NamedTensors state{{"weight", weight}};
    if (bias.defined()) state["bias"] = bias;
    layer->convert_to(weight.dtype());
    layer->load_state(state);
    layers_.add(std::move(layer));
  }

  Sequential layers_;
  Tensor bias_;
  Activation activation_;
};

// A trained layer, with its weight seen as [taps, in, out].
struct Original {
  Tensor weight, bias;
  ConvOptions options;

  Index in() const { return weight.shape()[-2]; }
  Index out() const { return weight.shape()[-1]; }
  Index taps() const { return weight.size() / (in() * out()); }
  Index biases() const { return bias.defined() ? out() : 0; }
  // A matrix as the weight of a Linear or of a 1x1 convolution, whichever suits this layer.
  Tensor pointwise(const Tensor& matrix) const {
    return weight.rank() == 2 ? matrix : reshape(matrix, joined({1, 1}, matrix.shape()));
  }
  Tensor windowed(const Tensor& values, Index from, Index to) const {
    return reshape(values, {weight.shape()[0], weight.shape()[1], from, to});
  }
};

Original original_of(const Layer& layer) {
  const auto* const linear = dynamic_cast<const Linear*>(&layer);
  const auto* const convolution = dynamic_cast<const Conv2d*>(&layer);
  // A subclass may compute something else.
  require(typeid(layer) == typeid(Linear) || typeid(layer) == typeid(Conv2d), op,
          ": the layer is neither a plain Linear nor a plain Conv2d");
  NamedTensors state = layer.state();
  Original original{
      state.at("weight"), state["bias"],
      linear != nullptr ? ConvOptions{.activation = linear->activation()} : convolution->options()};
  require(original.options.groups == 1, op, ": a convolution with groups cannot be compressed");
  require(std::isfinite(max(abs(original.weight)).item()), op, ": a weight is not finite");
  return original;
}

// The rank that was given, or the highest up to `most` whose weights fit the share.
Index chosen_rank(const Original& layer, const CompressOptions& options, Index most,
                  const std::function<Index(Index)>& weights_at) {
  if (options.rank > 0) {
    require(options.rank <= most, op, ": a weight of shape ", layer.weight.shape(),
            " needs a rank of at most ", most, ", not ", options.rank);
    return options.rank;
  }
  const auto before = static_cast<double>(layer.weight.size() + layer.biases());
  const auto share_at = [&](Index rank) {
    return static_cast<double>(weights_at(rank) + layer.biases()) / before;
  };
  require(share_at(1) <= options.share, op, ": even at rank 1, a weight of shape ",
          layer.weight.shape(), " keeps a share of ", share_at(1),
          " of the parameters, which is more than ", options.share);
  Index rank = 1;
  while (rank < most && share_at(rank + 1) <= options.share) ++rank;
  return rank;
}

// Both halves get the root of each singular value, so that they train at a like pace.
Sequential by_svd(const Original& layer, const CompressOptions& options) {
  const Index rank = chosen_rank(layer, options, std::min(layer.in(), layer.out()),
                                 [&](Index r) { return r * (layer.in() + layer.out()); });
  const auto [u, values, v] = svd(reshape(layer.weight, {layer.in(), layer.out()}));
  const Tensor roots = sqrt(slice(values, 0, 0, rank));
  Chain chain(layer.bias, layer.options.activation);
  chain.add(layer.pointwise(slice(u, 1, 0, rank) * roots), layer.options);
  return chain.finish(layer.pointwise(transpose(slice(v, 1, 0, rank) * roots)));
}

// A side that keeps all its channels needs no 1x1 convolution.
Sequential by_tucker(const Original& layer, const CompressOptions& options) {
  const Index in = layer.in(), out = layer.out();
  require(options.out_rank <= out, op, ": the output's rank must be at most ", out, ", not ",
          options.out_rank);
  const auto ranks_at = [&](Index r) {
    return Shape{layer.taps(), std::min(r, in),
                 options.out_rank > 0 ? options.out_rank : std::min(r, out)};
  };
  Index rank = chosen_rank(layer, options, std::max(in, out), [&](Index r) {
    const Shape core = ranks_at(r);
    return core.size() + (core[1] < in ? in * core[1] : 0) + (core[2] < out ? out * core[2] : 0);
  });
  // One channel more than fills the vectors can double a convolution's time.
  if (options.rank == 0 && rank > 16 && rank < std::max(in, out)) rank -= rank % 8;
  const Shape ranks = ranks_at(rank);
  Tensor core = reshape(layer.weight, {layer.taps(), in, out});
  const std::vector<Tensor> factors = tucker_decompose(core, ranks).factors;
  Chain chain(layer.bias, layer.options.activation);
  if (ranks[1] < in) {
    chain.add(layer.pointwise(factors[1]));
    core = mode_product(core, transpose(factors[1]), 1);
  }
  if (ranks[2] == out) return chain.finish(layer.windowed(core, ranks[1], out), layer.options);
  chain.add(layer.windowed(matmul(core, factors[2]), ranks[1], ranks[2]), layer.options);
  return chain.finish(layer.pointwise(transpose(factors[2])));
}

Sequential by_cp(const Original& layer, const CompressOptions& options) {
  const Index in = layer.in(), out = layer.out(), taps = layer.taps();
  const Index rank = chosen_rank(layer, options, layer.weight.size() / std::max({in, out, taps}),
                                 [&](Index r) { return r * (in + taps + out); });
  // Terms that are huge and cancel would fit a little better, but could not be trained.
  const CpDecomposition cp =
      cp_decompose(reshape(layer.weight, {taps, in, out}), rank, {.ridge = 1e-4});
  const Tensor roots = pow(cp.weights, 1.0 / 3);
  ConvOptions depthwise = layer.options;
  depthwise.groups = rank;
  Chain chain(layer.bias, layer.options.activation);
  chain.add(layer.pointwise(cp.factors[1] * roots));
  chain.add(layer.windowed(cp.factors[0] * roots, 1, rank), depthwise);
  return chain.finish(layer.pointwise(transpose(cp.factors[2] * roots)));
}

}  // namespace

Sequential compress(const Layer& layer, const CompressOptions& options) {
  const NoGrad no_grad;
  require(options.rank >= 0 && options.out_rank >= 0 && options.share > 0 && options.share <= 1, op,
          ": ranks cannot be negative, and the share must be above 0 and at most 1");
  const Original original = original_of(layer);
  const bool is_tucker = options.factorization == Factorization::tucker && original.taps() > 1;
  require(is_tucker || options.out_rank == 0, op,
          ": only Tucker on a kernel of several taps has an output rank");
  Sequential layers = (is_tucker             ? by_tucker
                       : original.taps() > 1 ? by_cp
                                             : by_svd)(original, options);
  layers.set_training(layer.training());
  return layers;
}

}  // namespace polyad
