// The LSTM (Hochreiter and Schmidhuber 1997) and the GRU (Cho et al. 2014), in PyTorch's form.
#include "ops/support.hpp"

namespace polyad {
namespace {

// One step, given x W + b and h U + c with all gates side by side.
using Step = RecurrentState (*)(const Tensor& from_input, const Tensor& from_hidden,
                                const RecurrentState& state);

RecurrentState lstm_step(const Tensor& from_input, const Tensor& from_hidden,
                         const RecurrentState& state) {
  const auto [input, forget, candidate, output] = split<4>(from_input + from_hidden);
  const Tensor cell = sigmoid(forget) * state.cell + sigmoid(input) * tanh(candidate);
  return {sigmoid(output) * tanh(cell), cell};
}

RecurrentState gru_step(const Tensor& from_input, const Tensor& from_hidden,
                        const RecurrentState& state) {
  const auto [reset_x, update_x, candidate_x] = split<3>(from_input);
  const auto [reset_h, update_h, candidate_h] = split<3>(from_hidden);
  const Tensor candidate = tanh(candidate_x + sigmoid(reset_x + reset_h) * candidate_h);
  return {candidate + sigmoid(update_x + update_h) * (state.hidden - candidate)};
}

void require_weights(const char* op, Index gates, const Tensor& x, const RecurrentWeights& w) {
  require_real(op, {x, w.input, w.hidden});
  require(x.rank() == 3 && x.shape()[1] > 0, op, ": the input has shape ", x.shape(),
          ", not [batch, time, in]");
  const Index hidden = w.hidden.rank() == 2 ? w.hidden.shape()[0] : 0;
  require(w.input.shape() == Shape{x.shape()[2], gates * hidden} &&
              w.hidden.shape() == Shape{hidden, gates * hidden},
          op, ": input ", x.shape(), " does not fit weights ", w.input.shape(), " and ",
          w.hidden.shape(), ", which are [in, ", gates, " hidden] and [hidden, ", gates,
          " hidden]");
  require_per_channel(op, "input's bias", w.input_bias, gates * hidden);
  require_per_channel(op, "hidden state's bias", w.hidden_bias, gates * hidden);
}

Tensor starting(const char* op, const Tensor& given, const Tensor& x, const RecurrentWeights& w) {
  const Shape shape{x.shape()[0], w.hidden.shape()[0]};
  if (!given.defined()) return zeros(shape, x.dtype());
  require_real(op, {x, given});
  require(given.shape() == shape, op, ": the starting state has shape ", given.shape(), ", not ",
          shape);
  return given;
}

RecurrentResult unroll(Step step, const Tensor& x, const RecurrentWeights& w,
                       RecurrentState state) {
  // The inputs of all steps make one large product. With time first, each step's part is in one
  // piece.
  const Tensor from_inputs = linear(transpose(x, 0, 1), w.input, w.input_bias);
  PoolVector<Tensor> outputs;
  for (Index t = 0; t < x.shape()[1]; ++t) {
    state =
        step(at_position(from_inputs, 0, t), linear(state.hidden, w.hidden, w.hidden_bias), state);
    outputs.push_back(state.hidden);
  }
  return {stack(outputs, 1), state};
}

}  // namespace

RecurrentResult lstm(const Tensor& x, const RecurrentWeights& weights,
                     const RecurrentState& start) {
  const OpScope scope("lstm");
  require_weights("lstm", 4, x, weights);
  return unroll(
      lstm_step, x, weights,
      {starting("lstm", start.hidden, x, weights), starting("lstm", start.cell, x, weights)});
}

RecurrentResult gru(const Tensor& x, const RecurrentWeights& weights, const RecurrentState& start) {
  const OpScope scope("gru");
  require_weights("gru", 3, x, weights);
  require(!start.cell.defined(), "gru: the starting state has a cell, which only an LSTM uses");
  return unroll(gru_step, x, weights, {starting("gru", start.hidden, x, weights)});
}

}  // namespace polyad
