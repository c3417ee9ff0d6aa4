#include "mixture/rows/block.hpp"

#include <algorithm>
#include <cmath>

#include "backend/row_kernels.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// Values are clamped to this, or a squared distance could overflow. Such a row is still an anomaly.
template <class T>
constexpr double farthest = sizeof(T) == 4 ? 1e38 : 1e100;

// values [rows, columns] -> out [columns, width]
// Returns false if some cell is missing or too far out.
template <class Input, class T>
bool standardize(const Input* values, Index rows, const Scaling& scaling, Lines<T> out) {
  if constexpr (std::is_same_v<Input, double> && std::is_same_v<T, double>) {
    if (std::ranges::none_of(scaling.transforms, &ColumnTransform::is_active)) {
      return row_kernels().standardize(rows, out.count, values, scaling.center.data(),
                                       scaling.scale.data(), out.data, out.width) < farthest<T>;
    }
  }
  double magnitude = 0;
  // A few rows at a time stay in the nearest cache while their columns are picked out.
  for (Index top = 0; top < rows; top += line_unit) {
    const Index bottom = std::min(rows, top + line_unit);
    for (Index c = 0; c < out.count; ++c) {
      const double center = scaling.center[c];
      const double factor = 1 / scaling.scale[c];
      T* const target = line(out, c);
      if (const ColumnTransform transform = scaling.transform(c); transform.is_active()) {
        for (Index row = top; row < bottom; ++row) {
          const double value = (transform.apply(values[row * out.count + c]) - center) * factor;
          magnitude += std::abs(value);
          target[row] = static_cast<T>(value);
        }
        continue;
      }
#pragma omp simd reduction(+ : magnitude)
      for (Index row = top; row < bottom; ++row) {
        const double value = (values[row * out.count + c] - center) * factor;
        magnitude += std::abs(value);
        target[row] = static_cast<T>(value);
      }
    }
  }
  return magnitude < farthest<T>;
}

// The slow pass for when standardize() has returned false, with the same shapes.
template <class Input, class T>
void record_gaps_and_clamp(const Input* values, Index rows, Lines<T> out, PoolVector<Gap>& gaps) {
  constexpr auto limit = static_cast<T>(farthest<T>);
  for (std::int32_t row = 0; row < rows; ++row) {
    for (std::int32_t c = 0; c < out.count; ++c) {
      const Input value = values[row * out.count + c];
      require(!std::isinf(value), "mixture: column ", c + 1, " holds an infinite value");
      if (std::isnan(value)) gaps.push_back({row, c});
      T& cell = line(out, c)[row];
      cell = std::isnan(value) ? 0 : std::clamp(cell, -limit, limit);
    }
  }
}

}  // namespace

void Block::resize(Index rows, Index columns, StoredTypes stored_types) {
  gaps_.clear();
  // The padding is already zero if the layout stays, as it does while rows stream through.
  const bool same_layout = rows == rows_ && columns == columns_;
  rows_ = rows;
  columns_ = columns;
  width_ = padded(rows);
  if (same_layout) return;
  const std::size_t size = (columns + 1) * width_;
  owned_f32_.assign(stored_types == StoredTypes::f64 ? 0 : size, 0);
  f32_ = owned_f32_;
  if (stored_types == StoredTypes::f32) return;
  if (borrowed_ == nullptr) owned_f64_.resize(size);
  f64_ = {borrowed_ != nullptr ? borrowed_ : owned_f64_.data(), size};
  std::ranges::fill(f64_, 0.0);
}

template <class Input>
void Block::load(std::span<const Input> values, std::span<const double> weights,
                 const Scaling& scaling, StoredTypes stored_types) {
  const Index columns = std::ssize(scaling.scale);
  resize(std::ssize(values) / columns, columns, stored_types);
  const auto fill = [&]<class T>(std::span<T> target) {
    const Lines<T> out{target.data(), columns_, width_};
    if (!standardize(values.data(), rows_, scaling, out))
      record_gaps_and_clamp(values.data(), rows_, out, gaps_);
    for (Index row = 0; row < rows_; ++row) {
      line(out, columns_)[row] = weights.empty() ? 1 : static_cast<T>(weights[row]);
    }
  };
  if (stored_types == StoredTypes::f32) return fill(f32_);
  fill(f64_);
  std::copy_n(f64_.begin(), f32_.size(), f32_.begin());
}

template void Block::load(std::span<const float>, std::span<const double>, const Scaling&,
                          StoredTypes);
template void Block::load(std::span<const double>, std::span<const double>, const Scaling&,
                          StoredTypes);

void Block::gather(std::span<const Block> blocks, std::span<const WeightedRow> members,
                   Index columns, StoredTypes stored_types) {
  resize(std::ssize(members), columns, stored_types);
  // Line by line, so that rows which were neighbours are read together.
  const auto copy = [&]<class T>(std::span<T> target) {
    const T* starts[block_rows];
    Index widths[block_rows];
    for (Index row = 0; row < rows_; ++row) {
      const Block& source = blocks[members[row].row / block_rows];
      starts[row] = source.storage<T>().data() + members[row].row % block_rows;
      widths[row] = source.width_;
      target[columns * width_ + row] = static_cast<T>(members[row].weight);
    }
    for (Index c = 0; c < columns; ++c) {
      for (Index row = 0; row < rows_; ++row)
        target[c * width_ + row] = starts[row][c * widths[row]];
    }
  };
  if (stored_types == StoredTypes::f32) {
    copy(f32_);
  } else {
    copy(f64_);
    std::copy_n(f64_.begin(), f32_.size(), f32_.begin());
  }
  for (std::int32_t row = 0; row < rows_; ++row) {
    const PoolVector<Gap>& gaps = blocks[members[row].row / block_rows].gaps_;
    for (const Gap& gap :
         std::ranges::equal_range(gaps, members[row].row % block_rows, {}, &Gap::row)) {
      gaps_.push_back({row, gap.column});
    }
  }
}

void Block::set_weight(Index row, double weight) {
  if (!f64_.empty()) f64_[columns_ * width_ + row] = weight;
  if (!f32_.empty()) f32_[columns_ * width_ + row] = static_cast<float>(weight);
}

void Workspace::Release::operator()(void* memory) const {
  device != nullptr ? device->free(memory) : pool_free(memory);
}

Workspace::Memory Workspace::allocate(std::size_t bytes) const {
  return {device_ != nullptr ? device_->allocate(bytes) : pool_allocate(bytes), Release{device_}};
}

void* Workspace::take_bytes(std::size_t bytes) {
  if (taken_ == slots_.size()) slots_.emplace_back();
  Slot& slot = slots_[taken_++];
  if (slot.bytes < bytes) {
    slot.memory = allocate(bytes);
    slot.bytes = bytes;
  }
  return slot.memory.get();
}

const void* Workspace::uploaded(const void* values, std::size_t bytes) {
  const auto found = std::ranges::find(uploads_, values, &Upload::original);
  if (found != uploads_.end()) return found->copy.get();
  uploads_.push_back({values, allocate(bytes)});
  device_->upload(values, bytes, uploads_.back().copy.get());
  return uploads_.back().copy.get();
}

}  // namespace polyad::mixture
