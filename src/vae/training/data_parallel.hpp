// Data-parallel training: how several ranks share one run. Apart from the entry in loop.cpp, no
// other part of the VAE talks to other ranks directly.
//
// Each rank holds a consecutive part of the pictures, but all the labels and a whole copy of the
// model. The ranks divide a piece of work, and then all get the same result, bit for bit. So their
// copies stay equal, and the code that calls these classes reads as if it ran in one process.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "ops/network/sync_batch_norm.hpp"
#include "polyad/mixture.hpp"
#include "polyad/nn.hpp"
#include "polyad/vae.hpp"
#include "ranks/collective.hpp"
#include "vae/model/frame.hpp"

namespace polyad {

/// All ranks must make the same calls in the same order. A row is a picture's number among all
/// ranks' pictures, and `held` is always the pictures of this rank.
class DataParallel {
 public:
  using Rows = std::span<const std::int64_t>;

  DataParallel() = default;  ///< One process, which holds every picture and does all the work.
  /// Throws InputError unless all ranks have the same kind of pictures, attributes and options.
  DataParallel(const Ranks& ranks, const ImageSet& held, const Labels& labels,
               const VaeOptions& options);

  std::int64_t picture_count(const ImageSet& held) const;
  /// Adds pictures that every rank has, and returns the row of the first. They come after all
  /// others.
  std::int64_t add_common_pictures(const ImageSet& held, ImageSet pictures);
  /// A copy of these pictures, whichever ranks hold them.
  ImageSet fetch(const ImageSet& held, Rows rows) const;
  /// Items for the held pictures -> those for all pictures.
  template <class T>
  std::vector<T> join(std::vector<T> items) const {
    return concatenated(ranks(), std::move(items));
  }
  /// Computes items for the pictures in `rows`, which must rise, on the ranks that hold them.
  /// `compute(images, its_rows, first)` gets a run of the rows, as `images` numbers them, and the
  /// place in `rows` where that run starts. It returns a vector with the items of those pictures.
  template <class Compute>
  auto map_pictures(const ImageSet& held, Rows rows, const Compute& compute) const {
    const auto run = [&](const ImageSet& images, std::int64_t first_row) {
      const auto first = std::ranges::lower_bound(rows, first_row);
      std::vector<std::int64_t> its_rows(
          first, std::ranges::lower_bound(rows, first_row + images.count()));
      for (std::int64_t& row : its_rows) row -= first_row;
      return compute(images, Rows(its_rows), static_cast<std::size_t>(first - rows.begin()));
    };
    auto items = join(run(held, pictures_.first()));
    if (common_.count() > 0)
      std::ranges::copy(run(common_, first_common_), std::back_inserter(items));
    return items;
  }

  /// Returns fit(0), ..., fit(count - 1), which must have full or tied covariances.
  std::vector<Mixture> map_mixtures(std::size_t count,
                                    const std::function<Mixture(std::size_t)>& fit) const;

 private:
  friend class BatchSlice;

  const Ranks& ranks() const { return pictures_.ranks(); }
  bool is_alone() const { return ranks().size() == 1; }
  bool is_common(std::int64_t row) const { return common_.count() > 0 && row >= first_common_; }
  void exchange_pictures(const ImageSet& held, std::span<const Rows> wanted,
                         std::span<std::uint8_t> pixels) const;

  Partition pictures_;
  ImageSet common_;
  std::int64_t first_common_ = 0;
};

/// This rank's slice of every batch of a training loop. The batch is the same for any number of
/// ranks, and a process that is alone takes all of it.
///
/// A batch may have fewer samples than there are ranks. A rank that is left out must still join in
/// every sum, so it takes the batch's first sample as padding, and gives that no weight.
class BatchSlice {
 public:
  /// `parameters` are those that the loop trains.
  BatchSlice(DataParallel parallel, std::int64_t batch_size, std::vector<Tensor> parameters);

  bool is_padding() const { return samples_.count() == 0; }
  /// The slice's place in the batch.
  std::int64_t first() const { return is_padding() ? 0 : samples_.first(); }
  /// A list with an item for each sample of the batch -> a span of the slice's items.
  template <class Items>
  auto of(const Items& items) const {
    return slice_for(samples_.ranks().rank(), std::span(items));
  }
  /// The rows of the batch's pictures -> the slice's pictures, as Frame::load() gives them.
  Tensor load(const Frame& frame, const ImageSet& held, DataParallel::Rows rows);

  /// The loss, and any `other_means`, are means over the slice. Gives the parameters the gradient
  /// of the whole batch's loss, and replaces `other_means` by the whole batch's.
  void backward(const Tensor& loss, std::span<double> other_means = {});
  /// A mean over the slice -> the mean over the whole batch.
  double whole_mean(double mean) const;

  /// Registers a network for with_whole_batch_norm(). Its input may end in `repeated_samples` that
  /// are the same for every slice, and that count once. A later call overrides an earlier one for
  /// the layers that both networks have.
  void synchronize_batch_norm(const Module& network, std::int64_t repeated_samples = 0);
  /// Returns pass(), during which the registered networks normalise by the whole batch's moments.
  template <class Pass>
  auto with_whole_batch_norm(const Pass& pass) const {
    const Attached attached(batch_norms_);
    return pass();
  }

 private:
  class Attached {
   public:
    explicit Attached(std::span<const SyncBatchNorm> batch_norms);
    ~Attached();
    Attached(const Attached&) = delete;
    Attached& operator=(const Attached&) = delete;

   private:
    std::span<const SyncBatchNorm> batch_norms_;
  };

  template <class T>
  std::span<T> slice_for(int rank, std::span<T> items) const {
    const std::int64_t count = samples_.start(rank + 1) - samples_.start(rank);
    return count > 0 ? items.subspan(samples_.start(rank), count) : items.first(1);
  }

  DataParallel parallel_;
  Partition samples_;
  std::vector<Tensor> parameters_;
  std::vector<SyncBatchNorm> batch_norms_;
  // These are kept between steps, so that a warm step allocates nothing.
  std::vector<std::int64_t> fetched_rows_;  // 0, 1, ...
  std::vector<std::uint8_t> fetched_pixels_;
  std::vector<float> message_;
};

}  // namespace polyad
