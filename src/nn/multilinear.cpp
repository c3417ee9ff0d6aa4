// CP and Tucker layers: equations 13 and 14 of Georgopoulos et al. (2020), for any number of modes.
#include <algorithm>

#include "ops/support.hpp"
#include "polyad/nn.hpp"

namespace polyad {
namespace {

void require_positive(const char* layer, const char* name, const std::vector<std::int64_t>& sizes) {
  require(!sizes.empty(), layer, ": there must be at least one mode");
  for (const std::int64_t size : sizes)
    require(size > 0, layer, ": ", name, " must be positive, not ", size);
}

// Each input times its factor, as [batch, the factor's columns]. An index stands for a one-hot
// input, so it picks one row of the factor.
PoolVector<Tensor> project(const char* layer, std::span<const Tensor> inputs,
                           const std::vector<Tensor>& factors) {
  require(inputs.size() == factors.size(), layer, ": there are ", factors.size(), " modes, but ",
          inputs.size(), " inputs");
  PoolVector<Tensor> projections;
  for (std::size_t mode = 0; mode < inputs.size(); ++mode) {
    const Tensor& input = inputs[mode];
    require_defined(layer, input);
    const Index extent = factors[mode].shape()[0];
    const Index batch = inputs[0].rank() > 0 ? inputs[0].shape()[0] : 1;
    const bool is_indices = input.dtype() == DType::i32;
    const Shape expected = is_indices ? Shape{batch} : Shape{batch, extent};
    require(input.shape() == expected, layer, ": input ", mode, " has shape ", input.shape(),
            ", not ", expected);
    if (is_indices) require_indices(layer, input, extent);
    projections.push_back(is_indices ? gather(factors[mode], input) : matmul(input, factors[mode]));
  }
  return projections;
}

// The Kronecker product of each pair of rows.
Tensor row_kronecker(const Tensor& a, const Tensor& b) {
  const Index batch = a.shape()[0];
  const Tensor pairs = reshape(a, {batch, a.shape()[1], 1}) * reshape(b, {batch, 1, b.shape()[1]});
  return reshape(pairs, {batch, a.shape()[1] * b.shape()[1]});
}

}  // namespace

CpLayer::CpLayer(const std::vector<std::int64_t>& extents, std::int64_t out, std::int64_t rank,
                 Rng& rng, double deviation) {
  require_positive("CpLayer", "extents", extents);
  require_positive("CpLayer", "the rank and the output size", {rank, out});
  for (const std::int64_t extent : extents) {
    factors_.push_back(add_parameter(join_text("factor.", factors_.size()),
                                     deviation * randn({extent, rank}, rng)));
  }
  output_ = add_parameter("output", deviation * randn({rank, out}, rng));
}

Tensor CpLayer::forward(std::span<const Tensor> inputs) const {
  Tensor product;
  for (const Tensor& projection : named([&] { return project("CpLayer", inputs, factors_); })) {
    product = product.defined() ? product * projection : projection;
  }
  return matmul(product, output_);
}

TuckerLayer::TuckerLayer(const std::vector<std::int64_t>& extents, std::int64_t out,
                         const std::vector<std::int64_t>& ranks, std::int64_t out_rank, Rng& rng,
                         double deviation) {
  require_positive("TuckerLayer", "extents", extents);
  require(ranks.size() == extents.size(), "TuckerLayer: there are ", extents.size(), " modes, but ",
          ranks.size(), " ranks");
  require_positive("TuckerLayer", "ranks", ranks);
  require_positive("TuckerLayer", "the output's rank and size", {out_rank, out});
  std::int64_t core_rows = 1;
  for (std::size_t mode = 0; mode < extents.size(); ++mode) {
    factors_.push_back(add_parameter(join_text("factor.", mode),
                                     deviation * randn({extents[mode], ranks[mode]}, rng)));
    core_rows = Shape{core_rows, ranks[mode]}.size();  // A Shape refuses to overflow.
  }
  core_ = add_parameter("core", deviation * randn({core_rows, out_rank}, rng));
  output_ = add_parameter("output", deviation * randn({out_rank, out}, rng));
}

Tensor TuckerLayer::forward(std::span<const Tensor> inputs) const {
  Tensor product;
  for (const Tensor& projection : named([&] { return project("TuckerLayer", inputs, factors_); })) {
    product = product.defined() ? row_kronecker(product, projection) : projection;
  }
  return matmul(matmul(product, core_), output_);
}

}  // namespace polyad
