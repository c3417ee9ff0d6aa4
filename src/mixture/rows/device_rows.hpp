// A device's copy of some rows, and sums over it.
#pragma once

#include <tuple>

#include "mixture/rows/rows.hpp"
#include "mixture/rows/slabs.hpp"

namespace polyad::mixture {

class DeviceRows {
 public:
  /// `incomplete` holds the rows that have gaps, which are summed on the CPU.
  DeviceRows(Device& device, Rows incomplete);
  /// Lays out a finite f32 or f64 matrix [count, columns] on the current device, without copying it
  /// to the host.
  explicit DeviceRows(const Tensor& values);

  /// The first pass in each type uploads `rows`. Slabs that find no room on the device are uploaded
  /// again in each pass.
  Values sum(const Rows& rows, Index size, DType dtype, const Rows::Body& body);

 private:
  template <class T>
  struct Copy {  // The slabs that stay on the device, in one type.
    std::vector<std::unique_ptr<Slab<T>>> slabs;
    std::optional<Index> most_slabs;
  };

  Index affordable_slabs(const Rows& rows, std::size_t cell_bytes) const;
  template <class T>
  void visit_slabs(const Rows& rows, std::span<double> sums, const Rows::Body& body);

  Device& device_;
  Index slab_rows_;
  Rows incomplete_;
  std::tuple<Copy<float>, Copy<double>> copies_;
};

}  // namespace polyad::mixture
