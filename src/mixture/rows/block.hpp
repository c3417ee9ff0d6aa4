// A block is a few hundred rows, standardised and transposed into the lines that the kernels take.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "backend/device.hpp"
#include "backend/mixture_kernels.hpp"
#include "decompose/matrix.hpp"
#include "polyad/mixture.hpp"

namespace polyad::mixture {

inline constexpr Index block_rows = longest_line;

/// The width of the lines that hold this many rows.
constexpr Index padded(Index rows) { return (rows + line_unit - 1) / line_unit * line_unit; }

/// Standard units are (transformed value - center) / scale.
struct Scaling {
  Values center;
  Values scale;
  std::vector<ColumnTransform> transforms = {};  ///< One for each column, or none.

  static Scaling identity(Index columns) { return {Values(columns, 0.0), Values(columns, 1.0)}; }
  ColumnTransform transform(Index c) const {
    return transforms.empty() ? ColumnTransform() : transforms[c];
  }
  /// Takes a value of column c from standard units to the data's own.
  double in_own_units(Index c, double value) const {
    return transform(c).invert(center[c] + scale[c] * value);
  }
  /// The log of the slope of column c's transform, at a value in standard units.
  double log_slope(Index c, double value) const {
    return transform(c).is_active() ? transform(c).log_slope(in_own_units(c, value)) : 0;
  }
};

/// A missing cell.
struct Gap {
  std::int32_t row;
  std::int32_t column;
};

/// Calls body(items) with the items of each row that has some. They must be in order of their rows.
template <class Item, class Body>
void for_each_row_of(std::span<const Item> items, const Body& body) {
  for (std::size_t first = 0, last = 0; first < items.size(); first = last) {
    while (last < items.size() && items[last].row == items[first].row) ++last;
    body(items.subspan(first, last - first));
  }
}

template <class Body>
void for_each_incomplete_row(std::span<const Gap> gaps, const Body& body) {
  for_each_row_of(gaps, body);
}

struct WeightedRow {
  Index row;
  double weight;
};

/// The number types in which a block keeps its rows.
enum class StoredTypes { f32, f64, both };

class Block {
 public:
  Block() = default;
  /// Keeps its f64 values in the caller's memory [columns + 1, block_rows].
  explicit Block(double* memory) : borrowed_(memory) {}
  /// A view of lines [columns + 1, any width] on a device. The last line holds the rows' weights.
  template <class T>
  Block(Lines<T> lines, Index rows) : rows_(rows), columns_(lines.count - 1), width_(lines.width) {
    const std::span<T> all(lines.data, lines.count * lines.width);
    if constexpr (std::is_same_v<T, float>) {
      f32_ = all;
    } else {
      f64_ = all;
    }
  }
  Block(Block&&) = default;
  Block& operator=(Block&&) = default;

  /// Takes values [rows, columns] in f32 or f64, and weights [rows]. Without weights, each is 1.
  /// A missing cell is stored as zero, and listed in gaps().
  template <class Input>
  void load(std::span<const Input> values, std::span<const double> weights, const Scaling& scaling,
            StoredTypes stored_types);
  /// Takes these rows of a table that is held in `blocks`, with new weights.
  void gather(std::span<const Block> blocks, std::span<const WeightedRow> members, Index columns,
              StoredTypes stored_types);
  void set_weight(Index row, double weight);

  Index rows() const { return rows_; }
  /// The rows and the padding after them, whose values and weights are zero.
  Index width() const { return width_; }
  /// Sorted by row.
  std::span<const Gap> gaps() const { return gaps_; }

  /// [columns, width]
  template <class T>
  Lines<const T> lines() const {
    return {storage<T>().data(), columns_, width_};
  }
  /// [width]
  template <class T>
  const T* weights() const {
    return storage<T>().data() + columns_ * width_;
  }

 private:
  void resize(Index rows, Index columns, StoredTypes stored_types);
  template <class T>
  std::span<const T> storage() const {
    if constexpr (std::is_same_v<T, float>) {
      return f32_;
    } else {
      return f64_;
    }
  }

  Index rows_ = 0;
  Index columns_ = 0;
  Index width_ = 0;
  std::span<double> f64_;  // [columns + 1, width]: the lines, and then the weights.
  std::span<float> f32_;
  double* borrowed_ = nullptr;
  PoolVector<double> owned_f64_;
  PoolVector<float> owned_f32_;
  PoolVector<Gap> gaps_;
};

/// Where one thread works on a block: the kernels, and scratch memory that the next block reuses.
/// A pass that touches memory only through these runs on a device as it does on the CPU.
class Workspace {
 public:
  Workspace() = default;
  explicit Workspace(Device& device) : device_(&device) {}

  template <class T>
  const EmKernels<T>& em_kernels() const {
    return device_ != nullptr ? device_->mixtures().of<T>().em : polyad::em_kernels<T>();
  }
  template <class T>
  const MomentKernels<T>& moment_kernels() const {
    return device_ != nullptr ? device_->mixtures().of<T>().moments : polyad::moment_kernels<T>();
  }
  template <class T>
  const ProductKernels<T>& product_kernels() const {
    return device_ != nullptr ? device_->mixtures().of<T>().products : polyad::product_kernels<T>();
  }
  template <class T>
  const LineKernels<T>& line_kernels() const {
    return device_ != nullptr ? device_->mixtures().of<T>().lines : polyad::line_kernels<T>();
  }

  /// Returns the values at an address that the kernels can read. A device gets them only once, so
  /// they must neither change nor move while this lives.
  template <class T>
  const T* parameters(const PoolVector<T>& values) {
    if (device_ == nullptr) return values.data();
    return static_cast<const T*>(uploaded(values.data(), sizeof(T) * values.size()));
  }

  /// Scratch memory, which is uninitialised, and valid until the next call of reset().
  template <class T>
  T* take(Index count) {
    return static_cast<T*>(take_bytes(sizeof(T) * count));
  }
  template <class T>
  Lines<T> take_lines(Index count, Index width) {
    return {take<T>(count * width), count, width};
  }
  template <class T>
  T* take_zeros(Index count) {
    T* const values = take<T>(count);
    line_kernels<T>().clear(values, count);
    return values;
  }
  void reset() { taken_ = 0; }

 private:
  struct Release {
    Device* device;
    void operator()(void* memory) const;
  };
  using Memory = std::unique_ptr<void, Release>;
  struct Slot {
    Memory memory{nullptr, Release{}};
    std::size_t bytes = 0;
  };
  struct Upload {
    const void* original;
    Memory copy;
  };
  Memory allocate(std::size_t bytes) const;
  void* take_bytes(std::size_t bytes);
  const void* uploaded(const void* values, std::size_t bytes);

  Device* device_ = nullptr;
  PoolVector<Slot> slots_;
  PoolVector<Upload> uploads_;
  std::size_t taken_ = 0;
};

template <class T>
Lines<const T> readable(Lines<T> lines) {
  return {lines.data, lines.count, lines.width};
}

template <class T>
T* line(Lines<T> lines, Index index) {
  return lines.data + index * lines.width;
}

}  // namespace polyad::mixture
