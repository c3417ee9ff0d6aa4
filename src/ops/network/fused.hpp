// Recording an op that a kernel of backend/fused_kernels.hpp has computed.
#pragma once

#include <array>

#include "backend/device.hpp"
#include "backend/fused_kernels.hpp"
#include "ops/support.hpp"

namespace polyad {

/// The kernel's own gradient, backward(operands, grad, inputs), has no graph. So a pass that is
/// itself recorded computes the result again as composed(operands), and goes back through that.
template <std::size_t Count, class Composed, class Backward>
Tensor record_fused(const char* op, const Tensor& result, const std::array<Tensor, Count>& operands,
                    const Composed& composed, const Backward& backward) {
  std::array<Saved, Count> saved;
  for (std::size_t i = 0; i < Count; ++i) saved.at(i) = Saved(operands.at(i));
  return record_differentiable(
      op, result, operands, [=](const Tensor& gradient, InputGradients& inputs) {
        std::array<Tensor, Count> in;
        for (std::size_t i = 0; i < Count; ++i) in.at(i) = *saved.at(i);
        if (!is_recording()) {
          const OnHost on_host;  // A device may have been chosen since the forward pass.
          return backward(in, gradient, inputs);
        }
        // New nodes keep the inner pass to this op, even if one operand was computed from another.
        std::vector<Tensor> wanted;
        for (std::size_t i = 0; i < Count; ++i) {
          if (inputs.wanted(i)) wanted.push_back(in.at(i) = reshape(in.at(i), in.at(i).shape()));
        }
        const std::vector<Tensor> gradients = grad(composed(in), wanted, gradient);
        for (std::size_t i = 0, next = 0; i < Count; ++i) {
          if (inputs.wanted(i)) inputs.add(i, gradients[next++]);
        }
      });
}

}  // namespace polyad
