// The layers for sequences [batch, time, features]: attention, and the recurrent ones.
#include <cmath>

#include "nn/initial_values.hpp"
#include "ops/support.hpp"
#include "polyad/nn.hpp"

namespace polyad {
namespace {

// [batch, time, width] -> [batch, heads, time, width / heads]
Tensor split_heads(const Tensor& x, Index heads) {
  return transpose(reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads}), 1, 2);
}

// The state of one pass among all layers and directions.
Tensor state_of_pass(const Tensor& all, Index pass, Index passes) {
  if (!all.defined()) return all;
  require(all.rank() == 3 && all.shape()[0] == passes, "the starting state has shape ", all.shape(),
          ", not [", passes, ", batch, hidden]");
  return at_position(all, 0, pass);
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t width, std::int64_t heads, Rng& rng,
                                       Attends attends, Bias bias)
    : heads_(heads), attends_(attends) {
  require_sizes("MultiHeadAttention", width, heads);
  require(width % heads == 0, "MultiHeadAttention: a width of ", width, " does not divide into ",
          heads, " heads");
  const double glorot_bound = std::sqrt(6.0 / static_cast<double>(width + 3 * width));
  input_weight_ =
      add_parameter("input_weight", glorot_bound * initial_values({width, 3 * width}, 1, rng));
  if (bias == Bias::learned) input_bias_ = add_parameter("input_bias", zeros({3 * width}));
  output_weight_ = add_parameter("output_weight", initial_values({width, width}, width, rng));
  if (bias == Bias::learned) output_bias_ = add_parameter("output_bias", zeros({width}));
}

Tensor MultiHeadAttention::forward(const Tensor& x) const { return attend(x, x); }

Tensor MultiHeadAttention::attend(const Tensor& x, const Tensor& context,
                                  AttentionOptions options) const {
  return named([&] {
    const Index width = output_weight_.shape()[0];
    for (const Tensor& sequence : {x, context}) {
      require_real("MultiHeadAttention", {sequence});
      require(sequence.rank() == 3 && sequence.shape()[2] == width,
              "MultiHeadAttention: an input has shape ", sequence.shape(), ", not [batch, time, ",
              width, "]");
    }
    // Three axes could be the batch's or the heads', and broadcasting would take them for the
    // heads'.
    for (const Tensor& given : {options.mask, options.bias}) {
      require(!given.defined() || given.rank() == 2 || given.rank() == 4,
              "MultiHeadAttention: a mask or bias must be [queries, keys] or [batch, heads, "
              "queries, keys], where any extent may be 1");
    }
    const auto project = [&](const Tensor& from, Index part) {
      const Tensor bias = input_bias_.defined() ? chunk(input_bias_, part, 3) : Tensor();
      return split_heads(linear(from, chunk(input_weight_, part, 3), bias), heads_);
    };
    options.causal = options.causal || attends_ == Attends::earlier;
    const Tensor queries = project(x, 0), keys = project(context, 1), values = project(context, 2);
    const Tensor mixed = attention(queries, keys, values, options);
    return linear(reshape(transpose(mixed, 1, 2), x.shape()), output_weight_, output_bias_);
  });
}

RecurrentLayer::RecurrentLayer(const char* name, Op op, std::int64_t gates, std::int64_t in,
                               std::int64_t hidden, Rng& rng, const RecurrentOptions& options)
    : op_(op), directions_(options.bidirectional ? 2 : 1) {
  require_sizes(name, in, hidden);
  require(options.layers > 0, name, ": the number of layers must be positive, not ",
          options.layers);
  for (Index pass = 0; pass < options.layers * directions_; ++pass) {
    const auto add = [&](const char* stem, const Shape& shape) {
      return add_parameter(
          join_text(stem, '.', pass / directions_, pass % directions_ == 1 ? "_reverse" : ""),
          initial_values(shape, hidden, rng));
    };
    RecurrentWeights weights{
        add("input_weight", {pass < directions_ ? in : directions_ * hidden, gates * hidden}),
        add("hidden_weight", {hidden, gates * hidden})};
    if (options.bias == Bias::learned) {
      weights.input_bias = add("input_bias", {gates * hidden});
      weights.hidden_bias = add("hidden_bias", {gates * hidden});
    }
    passes_.push_back(std::move(weights));
  }
}

Tensor RecurrentLayer::forward(const Tensor& x) const { return run(x).outputs; }

RecurrentResult RecurrentLayer::run(const Tensor& x, const RecurrentState& start) const {
  return named([&]() -> RecurrentResult {
    const Index passes = std::ssize(passes_);
    PoolVector<Tensor> hidden, cells;
    const auto run_pass = [&](Index pass, const Tensor& input) {
      const RecurrentResult result =
          op_(input, passes_[pass],
              {state_of_pass(start.hidden, pass, passes), state_of_pass(start.cell, pass, passes)});
      hidden.push_back(result.state.hidden);
      if (result.state.cell.defined()) cells.push_back(result.state.cell);
      return result.outputs;
    };
    Tensor sequence = x;
    for (Index pass = 0; pass < passes; pass += directions_) {
      const Tensor forwards = run_pass(pass, sequence);
      sequence = directions_ == 1
                     ? forwards
                     : concatenate({forwards, flip(run_pass(pass + 1, flip(sequence, 1)), 1)}, 2);
    }
    return {sequence, {stack(hidden), cells.empty() ? Tensor() : stack(cells)}};
  });
}

Lstm::Lstm(std::int64_t in, std::int64_t hidden, Rng& rng, const RecurrentOptions& options)
    : RecurrentLayer("Lstm", lstm, 4, in, hidden, rng, options) {}

Gru::Gru(std::int64_t in, std::int64_t hidden, Rng& rng, const RecurrentOptions& options)
    : RecurrentLayer("Gru", gru, 3, in, hidden, rng, options) {}

}  // namespace polyad
