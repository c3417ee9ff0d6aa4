#include "mixture/rows/rows.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "io/tables/stored_rows.hpp"
#include "mixture/rows/device_rows.hpp"

namespace polyad::mixture {
namespace {

// A pass over fewer numbers is over too soon to repay a message to another machine.
constexpr Index least_to_divide = 50'000;

// The buffer is scratch memory [count, columns].
void read_block(const Source& source, Index first, Index count, Block& block, double* buffer) {
  const double* const stored = detail::StoredRows(*source.table, first).values;
  if (stored == nullptr) source.table->copy_rows(first, first + count, buffer);
  const std::span<const double> values(stored != nullptr ? stored : buffer,
                                       count * source.columns());
  double weights[block_rows];
  for (Index row = 0; row < count; ++row) {
    weights[row] = source.weight_of(first + row, values.subspan(row * source.columns()));
  }
  block.load(values, std::span(weights, count), *source.scaling, StoredTypes::f64);
}

void read_members(const Source& source, std::span<const WeightedRow> members, Block& block) {
  Matrix values(std::ssize(members), source.table->columns());
  Values weights;
  for (const auto& [row, weight] : members) {
    source.table->copy_rows(row, row + 1, values.row(std::ssize(weights)).data());
    weights.push_back(weight);
  }
  block.load<double>(values.values(), weights, *source.scaling, StoredTypes::f64);
}

StoredTypes stored_types_of(const Tensor& values) {
  return values.dtype() == DType::f32 ? StoredTypes::f32 : StoredTypes::f64;
}

}  // namespace

Rows::Rows(Index count, Index columns, StoredTypes stored_types)
    : count_(count), columns_(columns), stored_types_(stored_types) {}

void Rows::hold(const std::function<void(Block&, Index, Index)>& load) {
  const Stage stage("lay out rows");
  // One large allocation can lie on huge pages, so that a pass has fewer misses of the TLB.
  constexpr Index many_blocks = 16;
  const Index block_size = block_rows * (columns_ + 1);
  if (stored_types_ != StoredTypes::f32 && block_count() >= many_blocks) {
    storage_ = std::make_unique<Buffer>(sizeof(double) * block_size * block_count());
  }
  blocks_.resize(block_count());
  parallel_for(block_count(), [&](Index index, int /*worker*/) {
    if (storage_) blocks_[index] = Block(storage_->as<double>() + index * block_size);
    const Index first = index * block_rows;
    load(blocks_[index], first, std::min(block_rows, count_ - first));
  });
  for (const Block& block : blocks_) {
    has_gaps_ = has_gaps_ || !block.gaps().empty();
    for (Index row = 0; row < block.rows(); ++row) {
      weight_ += stored_types_ == StoredTypes::f32 ? block.weights<float>()[row]
                                                   : block.weights<double>()[row];
    }
  }
}

Rows Rows::all(const Source& source, std::size_t memory) {
  const Table& table = *source.table;
  Rows rows(table.rows(), table.columns(), StoredTypes::f64);
  if (sizeof(double) * table.rows() * (table.columns() + 1) <= memory) {
    rows.hold([&](Block& block, Index first, Index count) {
      const Buffer buffer(sizeof(double) * count * table.columns());
      read_block(source, first, count, block, buffer.as<double>());
    });
  } else {
    rows.stream_ = source;
    rows.has_gaps_ = table.missing_cells() > 0;
    rows.weight_ = source.weights.empty()
                       ? static_cast<double>(table.rows())
                       : std::accumulate(source.weights.begin(), source.weights.end(), 0.0);
    const auto add_weights = [](const Visit& visit) {
      const auto* const weights = visit.block.weights<double>();
      visit.sums[0] += std::accumulate(weights, weights + visit.block.rows(), 0.0);
    };
    if (!source.fences.empty()) rows.weight_ = rows.sum_locally(1, add_weights)[0];
  }
  rows.partition_ = *source.partition;
  rows.is_partial_ = true;
  rows.has_gaps_ = rows.partition_.any(rows.has_gaps_);
  rows.partition_.sum({&rows.weight_, 1});
  rows.offer_to_device(memory);
  return rows;
}

Rows Rows::picked(const Source& source, std::span<const Index> picks, StoredTypes stored_types) {
  Rows rows(std::ssize(picks), source.table->columns(), stored_types);
  if (rows.count_ * rows.columns_ >= least_to_divide) rows.partition_ = *source.partition;
  // One process reads block by block, and so needs no second copy of the rows.
  const bool is_alone = source.partition->is_alone();
  const Matrix all = is_alone ? Matrix() : source.fetch(picks);
  rows.hold([&](Block& block, Index first, Index count) {
    const Matrix own = is_alone ? source.fetch(picks.subspan(first, count)) : Matrix();
    Matrix values(count, rows.columns_);
    Values weights;
    for (Index row = 0; row < count; ++row) {
      const std::span<const double> fetched = is_alone ? own.row(row) : all.row(first + row);
      std::copy_n(fetched.begin(), rows.columns_, values.row(row).begin());
      weights.push_back(fetched.back());
    }
    block.load<double>(values.values(), weights, *source.scaling, stored_types);
  });
  rows.offer_to_device(0);
  return rows;
}

Rows Rows::of_tensor(const Tensor& values) {
  const Index columns = values.shape()[1];
  const Scaling scaling = Scaling::identity(columns);
  Rows rows(values.shape()[0], columns, stored_types_of(values));
  with_real_type(values.dtype(), [&]<class T>(T) {
    rows.hold([&](Block& block, Index first, Index count) {
      block.load(values.values<T>().subspan(first * columns, count * columns), {}, scaling,
                 rows.stored_types_);
    });
  });
  return rows;
}

Rows Rows::on_device(const Tensor& values) {
  Rows rows(values.shape()[0], values.shape()[1], stored_types_of(values));
  rows.weight_ = static_cast<double>(rows.count_);
  rows.device_rows_ = std::make_shared<DeviceRows>(values);
  return rows;
}

// The decision depends only on the rows, so ranks that have the same rows all decide alike.
void Rows::offer_to_device(std::size_t memory) {
  Device* const device = chosen_device();
  if (device == nullptr || !suits_device(count_, columns_)) return;
  if (stream_ && sizeof(double) * stream_->table->missing_cells() * (columns_ + 1) > memory) return;
  std::vector<std::vector<WeightedRow>> found(has_gaps_ ? block_count() : 0);
  for_each_block(0, has_gaps_ ? count_ : 0, [&](const Block& block, Index first) {
    for_each_incomplete_row(block.gaps(), [&](std::span<const Gap> gaps) {
      const Index row = gaps.front().row;
      found[first / block_rows].push_back({first + row, block.weights<double>()[row]});
    });
  });
  std::vector<WeightedRow> incomplete;
  for (const auto& part : found) incomplete.insert(incomplete.end(), part.begin(), part.end());
  if (2 * std::ssize(incomplete) > count_) return;
  device_rows_ = std::make_shared<DeviceRows>(*device, subset(incomplete));
}

Rows Rows::subset(std::span<const WeightedRow> members) const {
  Rows rows(std::ssize(members), columns_, stored_types_);
  rows.hold([&](Block& block, Index first, Index count) {
    if (stream_) return read_members(*stream_, members.subspan(first, count), block);
    block.gather(blocks_, members.subspan(first, count), columns_, stored_types_);
  });
  return rows;
}

void Rows::set_weights(std::span<const double> weights) {
  for (Index row = 0; row < count_; ++row)
    blocks_[row / block_rows].set_weight(row % block_rows, weights[row]);
  weight_ = std::accumulate(weights.begin(), weights.end(), 0.0);
  partition_ = {};
  device_rows_.reset();
}

Rows Rows::filled(const std::function<Values(const Block&, Index)>& draw) const {
  Rows rows(count_, columns_, stored_types_);
  rows.partition_ = partition_;
  const Scaling unchanged = Scaling::identity(columns_);
  rows.hold([&](Block& block, Index first, Index count) {
    const Block& source = blocks_[first / block_rows];
    Matrix values(count, columns_);
    line_kernels<double>().to_rows(source.lines<double>(), count, values.values().data());
    const Values draws = draw(source, first);
    for (std::size_t i = 0; i < draws.size(); ++i) {
      values(source.gaps()[i].row, source.gaps()[i].column) = draws[i];
    }
    block.load<double>(values.values(), {source.weights<double>(), static_cast<std::size_t>(count)},
                       unchanged, stored_types_);
  });
  rows.offer_to_device(0);
  return rows;
}

void Rows::copy_row(Index row, std::span<double> values) const {
  const Lines<const double> x = blocks_[row / block_rows].lines<double>();
  for (Index c = 0; c < columns_; ++c) values[c] = line(x, c)[row % block_rows];
}

// There are enough tasks to keep the threads evenly busy, but few enough that their sums are cheap
// to keep and to add.
Index Rows::task_count(Index size) const {
  constexpr Index most_tasks = 64;
  constexpr Index most_sums = Index{1} << 22;
  constexpr Index least_work = 100'000;  // About as many operations as waking a thread costs.
  const Index affordable = std::min(most_sums, count_ * columns_) / std::max<Index>(size, 1) / 16;
  const Index wanted = std::min({most_tasks, block_count() / 2, std::max<Index>(affordable, 4),
                                 count_ * (size + 8 * columns_) / least_work});
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::max<Index>(wanted, 1))));
}

Values Rows::sum(Index size, const Body& body) const {
  if (!is_partial_) return sum_in_tasks(partition_, size, body);
  Values sums = sum_locally(size, body);
  partition_.sum(sums);
  return sums;
}

Values Rows::sum_locally(Index size, const Body& body) const {
  static const RowPartition alone;
  return sum_in_tasks(alone, size, body);
}

Values Rows::sum_anywhere(Index size, DType dtype, const Body& body) const {
  if (device_rows_ == nullptr) return sum(size, body);
  // If every rank has all the rows, the leader sums them alone, so that the result has the same
  // bytes as in one process.
  const bool takes_part = is_partial_ || partition_.is_leader();
  Values sums = takes_part ? device_rows_->sum(*this, size, dtype, body) : Values(size);
  partition_.sum(sums);
  return sums;
}

void Rows::for_each_block(Index first, Index last,
                          const std::function<void(const Block&, Index)>& body) const {
  parallel_for((last - first + block_rows - 1) / block_rows, [&](Index index, int /*worker*/) {
    const Index row = first + index * block_rows;
    if (!stream_) return body(blocks_[row / block_rows], row);
    const Buffer buffer(sizeof(double) * block_rows * columns_);
    Block block;
    read_block(*stream_, row, std::min(block_rows, count_ - row), block, buffer.as<double>());
    body(block, row);
  });
}

// Each rank has labelled one run of the rows, and those runs are in order.
RowLabels Rows::completed(RowLabels labels) const {
  if (partition_.is_alone()) return labels;
  std::erase(labels, no_label);
  return partition_.joined(std::move(labels));
}

Values Rows::sum_in_tasks(const RowPartition& partition, Index size, const Body& body) const {
  struct Worker {
    Workspace workspace;
    Block block;
  };
  const Index tasks = task_count(size);
  const Index stride = (size + 15) / 16 * 16;  // No two tasks share a cache line.
  const Buffer partial(sizeof(double) * tasks * stride);
  const std::pair<Index, Index> own = partition.own_tasks(tasks);
  std::vector<Worker> workers(worker_count(own.second - own.first));
  parallel_for(own.second - own.first, [&](Index own_task, int number) {
    const Index task = own.first + own_task;
    auto& [workspace, streamed] = workers[number];
    const std::span sums(partial.as<double>() + task * stride, size);
    std::ranges::fill(sums, 0.0);
    for (Index index = task * block_count() / tasks; index < (task + 1) * block_count() / tasks;
         ++index) {
      const Index first = index * block_rows;
      workspace.reset();
      if (stream_) {
        read_block(*stream_, first, std::min(block_rows, count_ - first), streamed,
                   workspace.take<double>(block_rows * columns_));
      }
      const bool has_next = first + 2 * block_rows <= count_;
      body({stream_ ? streamed : blocks_[index], first, workspace, sums,
            has_next && !stream_ ? &blocks_[index + 1] : nullptr,
            has_next && stream_ ? detail::StoredRows(*stream_->table, first + block_rows).start
                                : nullptr});
    }
  });
  // Every rank gets every task's sums, so that all add them in the same order.
  partition.complete_task_sums(partial.as<double>(), tasks, size, stride);
  Values totals(partial.as<double>(), partial.as<double>() + size);
  for (Index task = 1; task < tasks; ++task) {
    add_scaled(totals, 1, {partial.as<double>() + task * stride, totals.size()});
  }
  return totals;
}

}  // namespace polyad::mixture
