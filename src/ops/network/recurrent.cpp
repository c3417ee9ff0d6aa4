// The LSTM (Hochreiter and Schmidhuber 1997) and the GRU (Cho et al. 2014), in PyTorch's form.
#include <algorithm>

#include "ops/network/fused.hpp"

namespace polyad {
namespace {

// A step is given x W + b and h U + c, with all gates side by side.

RecurrentState lstm_step(const Tensor& from_input, const Tensor& from_hidden,
                         const RecurrentState& state) {
  const auto [admit, forget, candidate, output] = split<4>(from_input + from_hidden);
  const Tensor cell = sigmoid(forget) * state.cell + sigmoid(admit) * tanh(candidate);
  return {sigmoid(output) * tanh(cell), cell};
}

RecurrentState gru_step(const Tensor& from_input, const Tensor& from_hidden,
                        const RecurrentState& state) {
  const auto [reset_x, update_x, candidate_x] = split<3>(from_input);
  const auto [reset_h, update_h, candidate_h] = split<3>(from_hidden);
  const Tensor candidate = tanh(candidate_x + sigmoid(reset_x + reset_h) * candidate_h);
  return {candidate + sigmoid(update_x + update_h) * (state.hidden - candidate), state.cell};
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

// x [time, batch, in], the four parameters, and the starting state.
enum Operand : std::size_t {
  input,
  input_weight,
  input_bias,
  hidden_weight,
  hidden_bias,
  first_hidden,
  first_cell
};
using Operands = std::array<Tensor, 7>;

// Both forms return the states [time + 2, batch, hidden]: the starting one, that after each step,
// and the last cell. The inputs of all steps make one large product.
Tensor composed(Index gates, const Operands& in) {
  const Tensor from_inputs = linear(in[input], in[input_weight], in[input_bias]);
  RecurrentState state{in[first_hidden], in[first_cell]};
  PoolVector<Tensor> states{state.hidden};
  for (Index t = 0; t < from_inputs.shape()[0]; ++t) {
    state = (gates == 4 ? lstm_step : gru_step)(
        at_position(from_inputs, 0, t), linear(state.hidden, in[hidden_weight], in[hidden_bias]),
        state);
    states.push_back(state.hidden);
  }
  states.push_back(state.cell);
  return stack(states);
}

Tensor as_rows(const Tensor& x) { return reshape(x, {-1, x.shape()[-1]}); }

Tensor fused(const char* op, const RecurrentKernels& kernels, Index gates,
             const Operands& operands) {
  const Index steps = operands[input].shape()[0], batch = operands[input].shape()[1];
  const Index hidden = operands[hidden_weight].shape()[0];
  const Tensor activations = matmul(operands[input].detach(), operands[input_weight].detach());
  const Tensor states = empty({steps + 2, batch, hidden}),
               cells = empty({steps + 1, batch, hidden});
  std::ranges::copy(operands[first_hidden].values<float>(), floats(states));
  std::ranges::copy(operands[first_cell].values<float>(), floats(cells));
  const auto job = [=](const Operands& in) {
    return Unrolled{steps,
                    batch,
                    hidden,
                    gates,
                    floats(in[hidden_weight]),
                    floats(in[input_bias]),
                    floats(in[hidden_bias]),
                    floats(activations),
                    floats(states),
                    floats(cells)};
  };
  kernels.forward(job(operands));
  count_flops(activations.size(), 2 * hidden + 5);
  const auto backward = [=, &kernels](const Operands& in, const Tensor& grad,
                                      InputGradients& inputs) {
    const Tensor from_inputs = empty_like(activations),
                 from_hiddens = gates == 4 ? from_inputs : empty_like(activations);
    const Tensor d_hidden = empty({batch, hidden}), d_cell = empty({batch, hidden});
    kernels.backward(job(in), floats(grad),
                     {floats(from_inputs), floats(from_hiddens), floats(d_hidden), floats(d_cell)});
    count_flops(activations.size(), 2 * hidden + 5);
    inputs.add(first_hidden, d_hidden);
    inputs.add(first_cell, d_cell);
    if (inputs.wanted(hidden_weight))
      inputs.add(hidden_weight,
                 matmul(transpose(as_rows(slice(states, 0, 0, steps))), as_rows(from_hiddens)));
    if (inputs.wanted(input_weight))
      inputs.add(input_weight, matmul(transpose(as_rows(in[input])), as_rows(from_inputs)));
    if (inputs.wanted(input_bias) || inputs.wanted(hidden_bias)) {
      const Tensor d_bias = sum(as_rows(from_inputs), 0);
      inputs.add(input_bias, d_bias);
      inputs.add(hidden_bias, gates == 4 ? d_bias : sum(as_rows(from_hiddens), 0));
    }
    if (inputs.wanted(input)) inputs.add(input, matmul(from_inputs, transpose(in[input_weight])));
  };
  return record_fused(
      op, states, operands, [gates](const Operands& in) { return composed(gates, in); }, backward);
}

RecurrentResult unroll(const char* op, Index gates, const Tensor& x, const RecurrentWeights& w,
                       const RecurrentState& start) {
  const OpScope scope(op);
  require_weights(op, gates, x, w);
  require(gates == 4 || !start.cell.defined(), op,
          ": the starting state has a cell, which only an LSTM uses");
  const auto or_zeros = [&](const Tensor& bias) {
    require_real(op, {x}, bias);
    return bias.defined() ? bias : zeros({w.hidden.shape()[1]}, x.dtype());
  };
  // With time first, each step's part is in one piece.
  const Operands operands{transpose(x, 0, 1),
                          w.input,
                          or_zeros(w.input_bias),
                          w.hidden,
                          or_zeros(w.hidden_bias),
                          starting(op, start.hidden, x, w),
                          starting(op, start.cell, x, w)};
  const RecurrentKernels* const kernels = recurrent_kernels(x.dtype());
  const Tensor states = kernels != nullptr && x.size() > 0 && w.hidden.size() > 0
                            ? fused(op, *kernels, gates, operands)
                            : composed(gates, operands);
  const Index steps = x.shape()[1];
  return {
      transpose(slice(states, 0, 1, steps + 1), 0, 1),
      {at_position(states, 0, steps), gates == 4 ? at_position(states, 0, steps + 1) : Tensor()}};
}

}  // namespace

RecurrentResult lstm(const Tensor& x, const RecurrentWeights& weights,
                     const RecurrentState& start) {
  return unroll("lstm", 4, x, weights, start);
}

RecurrentResult gru(const Tensor& x, const RecurrentWeights& weights, const RecurrentState& start) {
  return unroll("gru", 3, x, weights, start);
}

}  // namespace polyad
