// The composed ops and layers take their memory from the pool too.
#include "polyad/nn.hpp"
#include "polyad/optim.hpp"
#include "support/allocations.hpp"
#include "testing.hpp"

#ifdef POLYAD_COUNTS_ALLOCATIONS
namespace polyad::testing {
namespace {

TEST_CASE("a warm step through the composed layers does not call malloc", "[nn]") {
  Rng rng;
  Sequential net;
  net.add(Conv2d(2, 4, 3, rng, {.padding = 2, .dilation = 2, .groups = 2})).add(GroupNorm(2, 4));
  net.add(Upsample(2, {Interpolation::bilinear})).add(Reshape({-1, 4}));
  net.add(Conv1d(4, 4, 3, rng, {.stride = 4, .groups = 4})).add(Lambda(gelu)).add(LayerNorm(4));
  net.add(MultiHeadAttention(4, 2, rng, Attends::earlier));
  net.add(Lstm(4, 3, rng, {.bidirectional = true}));
  const std::vector<Tensor> parameters = net.parameters();
  Adam adam(parameters);
  const Tensor x = randn({2, 3, 3, 2}, rng), y = zeros({2, 9}, DType::i32);
  const auto step = [&] {
    cross_entropy(net(x), y, {.ignored = -1}).backward();
    clip_grad_norm(parameters, 1e-3);
    adam.step();
  };
  for (int i = 0; i < 3; ++i) step();
  CHECK(allocations_in(step) == 0);
}

}  // namespace
}  // namespace polyad::testing
#endif
