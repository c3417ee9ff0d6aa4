#include "vae/training/data_parallel.hpp"

#include <cstring>
#include <string>

#include "backend/same_arithmetic.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"
#include "polyad/json.hpp"
#include "polyad/ops.hpp"
#include "vae/settings.hpp"

namespace polyad {
namespace {

void require_same_task(const Ranks& ranks, const ImageSet& held, const Labels& labels,
                       const VaeOptions& options) {
  check_options(options);
  require_same_arithmetic(ranks);
  ranks.require_same("the pictures' shape", to_string(picture_shape(held)));
  ranks.require_same("the list of attributes", attributes_json(labels.attributes).dump());
  const Json settings = settings_json(options);
  for (const std::string& key : settings.keys()) {
    ranks.require_same("the option " + key, settings.at(key).dump());
  }
}

}  // namespace

DataParallel::DataParallel(const Ranks& ranks, const ImageSet& held, const Labels& labels,
                           const VaeOptions& options) {
  if (ranks.size() == 1) return;
  require_same_task(ranks, held, labels, options);
  pictures_ = Partition::held(ranks, held.count());
}

std::int64_t DataParallel::picture_count(const ImageSet& held) const {
  return is_alone() ? held.count() : pictures_.total();
}

std::int64_t DataParallel::add_common_pictures(const ImageSet& held, ImageSet pictures) {
  common_ = std::move(pictures);
  return first_common_ = picture_count(held);
}

ImageSet DataParallel::fetch(const ImageSet& held, Rows rows) const {
  const Shape shape = batch_of(std::ssize(rows), picture_shape(held));
  std::vector<std::uint8_t> pixels(shape.size());
  exchange_pictures(held, std::vector(ranks().size(), rows), pixels);
  return {shape, std::move(pixels)};
}

// `wanted` has the rows that each rank wants, and is the same on all of them. This rank's pictures
// go to `pixels` [its wanted rows, height, width, channels]. It allocates from the pool only.
void DataParallel::exchange_pictures(const ImageSet& held, std::span<const Rows> wanted,
                                     std::span<std::uint8_t> pixels) const {
  const std::size_t size = picture_shape(held).size();
  const Rows mine = wanted[ranks().rank()];
  const auto copy_own = [&](std::size_t index) {
    const std::int64_t row = mine[index];
    const auto picture = is_common(row) ? common_.picture(row - first_common_)
                                        : held.picture(row - pictures_.first());
    std::memcpy(&pixels[index * size], picture.data(), size);
  };
  if (is_alone()) {
    for (std::size_t index = 0; index < mine.size(); ++index) copy_own(index);
    return;
  }

  std::size_t all_wanted = 0;
  for (const Rows rows : wanted) all_wanted += rows.size();
  // Room for the worst case keeps the sizes, and so the pool's blocks, the same at every step.
  const Buffer outgoing((all_wanted - mine.size()) * size), incoming(mine.size() * size);

  PoolVector<std::size_t> incoming_counts(ranks().size());
  for (const std::int64_t row : mine) {
    if (!is_common(row)) ++incoming_counts[pictures_.owner(row)];
  }
  PoolVector<Parcels> parcels(ranks().size());
  char *out = outgoing.as<char>(), *in = incoming.as<char>();
  for (int other = 0; other < ranks().size(); ++other) {
    if (other == ranks().rank()) continue;
    const char* const first = out;
    for (const std::int64_t row : wanted[other]) {
      if (!pictures_.owns(row)) continue;
      std::memcpy(out, held.picture(row - pictures_.first()).data(), size);
      out += size;
    }
    parcels[other] = {{first, out}, {in, incoming_counts[other] * size}};
    in += incoming_counts[other] * size;
  }
  exchange(ranks(), parcels, static_cast<std::int64_t>(all_wanted * size));

  for (std::size_t index = 0; index < mine.size(); ++index) {
    const std::int64_t row = mine[index];
    if (is_common(row) || pictures_.owns(row)) {
      copy_own(index);
    } else {
      std::span<char>& received = parcels[pictures_.owner(row)].in;
      std::memcpy(&pixels[index * size], received.data(), size);
      received = received.subspan(size);
    }
  }
}

// Rank r fits the mixtures r, r + size, r + 2 size, and so on.
std::vector<Mixture> DataParallel::map_mixtures(
    std::size_t count, const std::function<Mixture(std::size_t)>& fit) const {
  std::vector<Mixture> mixtures;
  for (std::size_t index = ranks().rank(); index < count; index += ranks().size()) {
    mixtures.push_back(fit(index));
  }
  if (is_alone()) return mixtures;

  Packet own;
  for (const Mixture& each : mixtures) {
    own.put(each.weights().to_vector(), each.means().to_vector(), each.covariances().to_vector());
  }
  std::vector<Packet> packets = gather(ranks(), own);
  mixtures.clear();
  for (std::size_t index = 0; index < count; ++index) {
    std::vector<double> weights, means, covariances;
    packets[index % packets.size()].take(weights, means, covariances);
    const std::int64_t components = std::ssize(weights), columns = std::ssize(means) / components;
    const bool tied = std::ssize(covariances) < components * columns * columns;
    mixtures.emplace_back(
        tensor({components}, weights), tensor({components, columns}, means),
        tensor(tied ? Shape{columns, columns} : Shape{components, columns, columns}, covariances),
        tied ? Covariance::tied : Covariance::full);
  }
  return mixtures;
}

BatchSlice::BatchSlice(DataParallel parallel, std::int64_t batch_size,
                       std::vector<Tensor> parameters)
    : parallel_(std::move(parallel)),
      samples_(Partition::even(parallel_.ranks(), batch_size)),
      parameters_(std::move(parameters)),
      fetched_rows_(all_rows(std::max<std::int64_t>(samples_.count(), 1))) {}

Tensor BatchSlice::load(const Frame& frame, const ImageSet& held, DataParallel::Rows rows) {
  if (parallel_.is_alone() && parallel_.common_.count() == 0) return frame.load(held, rows);
  PoolVector<DataParallel::Rows> wanted(samples_.ranks().size());
  for (int rank = 0; rank < std::ssize(wanted); ++rank) wanted[rank] = slice_for(rank, rows);
  const Shape shape = batch_of(std::ssize(fetched_rows_), frame.picture());
  fetched_pixels_.resize(shape.size());
  parallel_.exchange_pictures(held, wanted, fetched_pixels_);
  return frame.load({shape, fetched_pixels_, nullptr}, fetched_rows_);
}

double BatchSlice::whole_mean(double mean) const {
  double share[] = {mean * static_cast<double>(samples_.count()) /
                    static_cast<double>(samples_.total())};
  sum_over(samples_.ranks(), std::span<double>(share));
  return share[0];
}

// The batch's mean is the sum of the slices' means, each weighted by its fraction of the batch. The
// same holds for the gradient.
void BatchSlice::backward(const Tensor& loss, std::span<double> other_means) {
  if (parallel_.is_alone()) return loss.backward();
  const double fraction =
      static_cast<double>(samples_.count()) / static_cast<double>(samples_.total());
  (fraction * loss).backward();

  // Small gradients travel together in one message. A large one is cheaper to send than to copy.
  const Stage stage("pack gradients");
  const auto is_small = [](const Tensor& gradient) { return gradient.size() < 1 << 15; };
  message_.clear();
  for (const double mean : other_means) message_.push_back(static_cast<float>(fraction * mean));
  for (const Tensor& parameter : parameters_) {
    Tensor gradient = parameter.grad();
    if (!gradient.defined()) continue;
    if (is_small(gradient)) {
      const std::span<const float> values = gradient.values<float>();
      message_.insert(message_.end(), values.begin(), values.end());
    } else {
      sum_over(samples_.ranks(), gradient.mutable_values<float>());
    }
  }
  sum_over(samples_.ranks(), message_);

  const float* next = message_.data();
  for (double& mean : other_means) mean = *next++;
  for (const Tensor& parameter : parameters_) {
    Tensor gradient = parameter.grad();
    if (!gradient.defined() || !is_small(gradient)) continue;
    std::copy_n(next, gradient.size(), gradient.mutable_values<float>().begin());
    next += gradient.size();
  }
}

void BatchSlice::synchronize_batch_norm(const Module& network, std::int64_t repeated_samples) {
  if (parallel_.is_alone()) return;
  // Rank 0 counts the repeated samples, because its slice is never padding.
  const SyncBatchNorm::Ignored ignored{.all = is_padding(),
                                       .last = samples_.ranks().rank() > 0 ? repeated_samples : 0};
  batch_norms_.emplace_back(samples_.ranks(), network.state(), ignored);
}

BatchSlice::Attached::Attached(std::span<const SyncBatchNorm> batch_norms)
    : batch_norms_(batch_norms) {
  for (const SyncBatchNorm& each : batch_norms_) each.attach();
}

BatchSlice::Attached::~Attached() {
  for (const SyncBatchNorm& each : batch_norms_) each.detach();
}

}  // namespace polyad
