// CP and Tucker decompositions, in the terms of Kolda and Bader (2009), and smaller layers made by
// them.
//
// A NaN is a missing cell, which reconstruct() fills in. The work is done on the host in f64. The
// results have the tensor's dtype, and are outside any graph.
#pragma once

#include <cstdint>
#include <vector>

#include "polyad/nn.hpp"
#include "polyad/progress.hpp"

#pragma GCC visibility push(default)
namespace polyad {

struct DecompositionReport {
  double error = 0;  ///< |x - its reconstruction| / |x|, over the cells that are not missing.
  int iterations = 0;
  bool converged = false;
};

/// A sum of outer products: term r is weights[r] times that of column r of each factor.
struct CpDecomposition {
  Tensor weights;               ///< [rank], largest in size first.
  std::vector<Tensor> factors;  ///< For each mode [extent, rank], with columns of length 1.
  DecompositionReport report = {};
};

/// A core that is multiplied by a factor along each mode.
struct TuckerDecomposition {
  Tensor core;                  ///< Its shape is the ranks.
  std::vector<Tensor> factors;  ///< For each mode [extent, its rank], with orthonormal columns.
  DecompositionReport report = {};
};

struct CpOptions {
  bool non_negative = false;
  /// Adds this times the factors' squares to the squared error, with x scaled to length 1. About
  /// 1e-4 stops terms from growing huge and cancelling each other.
  double ridge = 0;
  int iterations = 2000;
  /// It has converged when iterations lower the error by less than this share. 0 goes further
  /// where they cost less.
  double tolerance = 0;
  std::uint64_t seed = 0;
  ProgressCallback progress = {};  ///< Counts the sweeps over the factors.
};

/// By alternating least squares.
CpDecomposition cp_decompose(const Tensor& x, std::int64_t rank, const CpOptions& options = {});
/// For a tensor that no order of its axes changes. All the factors are the same, and at an even
/// order weights may be negative. moment_cp() does this for a moment without forming it.
CpDecomposition symmetric_cp_decompose(const Tensor& x, std::int64_t rank,
                                       const CpOptions& options = {});

struct TuckerOptions {
  int iterations = 2000;
  double tolerance = 0;  ///< As in CpOptions.
  ProgressCallback progress = {};
};

/// By higher-order orthogonal iteration (HOOI), with one rank for each mode.
TuckerDecomposition tucker_decompose(const Tensor& x, const Shape& ranks,
                                     const TuckerOptions& options = {});
/// The truncated higher-order SVD: each factor holds the leading left singular vectors of that
/// mode's unfolding. It takes no missing cells.
TuckerDecomposition hosvd(const Tensor& x, const Shape& ranks);

/// The whole tensor. These are ops, so the parts can be trained further.
Tensor reconstruct(const CpDecomposition& cp);
Tensor reconstruct(const TuckerDecomposition& tucker);

enum class Factorization { tucker, cp };

struct CompressOptions {
  Factorization factorization = Factorization::tucker;
  /// The most parameters that the new layer may have, as a share of the old one's. The rank is then
  /// the highest that fits, which depends on the shapes alone. Above 16, a Tucker kernel's is a
  /// multiple of 8, which runs faster.
  double share = 0.25;
  std::int64_t rank = 0;      ///< Given, it takes the place of the share.
  std::int64_t out_rank = 0;  ///< Tucker's rank for a kernel's output channels, if it differs.
};

/// Ordinary layers that together approximate a trained Linear or Conv2d, and can be trained
/// further.
///
///   Tucker   1x1 to `rank` channels, the kernel's window to `out_rank`, 1x1 to the output
///   CP       1x1 to `rank` channels, the kernel's window on each of them alone, 1x1 to the output
///
/// For a Linear or a 1x1 kernel, both are the truncated SVD, which makes two layers.
Sequential compress(const Layer& layer, const CompressOptions& options = {});

}  // namespace polyad
#pragma GCC visibility pop
