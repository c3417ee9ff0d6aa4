#include "mixture/rows/device_rows.hpp"

#include <algorithm>

#include "autograd/state.hpp"
#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

template <class T>
std::unique_ptr<Slab<T>> upload(Device& device, const Rows& rows, Index first, Index last) {
  const Stage stage("upload rows");
  SlabBuilder<T> builder(last - first, rows.columns());
  rows.for_each_block(first, last,
                      [&](const Block& block, Index row) { builder.place(block, row - first); });
  return builder.send(device);
}

}  // namespace

DeviceRows::DeviceRows(Device& device, Rows incomplete)
    : device_(device),
      slab_rows_(slab_rows(incomplete.columns())),
      incomplete_(std::move(incomplete)) {}

DeviceRows::DeviceRows(const Tensor& values)
    : device_(*current_device()), slab_rows_(slab_rows(values.shape()[1])) {
  const Index rows = values.shape()[0];
  const Index columns = values.shape()[1];
  with_real_type(values.dtype(), [&]<class T>(T) {
    const auto* const matrix = static_cast<const T*>(raw(values));
    auto& slabs = std::get<Copy<T>>(copies_).slabs;
    for (Index first = 0; first < rows; first += slab_rows_) {
      const Index count = std::min(slab_rows_, rows - first);
      slabs.push_back(std::make_unique<Slab<T>>(device_, count, columns));
      device_.mixtures().of<T>().to_lines(matrix + first * columns, count, slabs.back()->lines());
    }
  });
}

// A lone slab is always kept, since a pass needs room for one anyway. Otherwise a quarter of the
// memory is left for the passes' scratch space.
Index DeviceRows::affordable_slabs(const Rows& rows, std::size_t cell_bytes) const {
  if (rows.count() <= slab_rows_) return 1;
  const std::size_t slab_bytes = cell_bytes * slab_rows_ * (rows.columns() + 1);
  const std::size_t room = device_.available_bytes() / 4 * 3;
  return static_cast<Index>(std::min(room, device_limits().most_kept_bytes) / slab_bytes);
}

template <class T>
void DeviceRows::visit_slabs(const Rows& rows, std::span<double> sums, const Rows::Body& body) {
  auto& [slabs, most_slabs] = std::get<Copy<T>>(copies_);
  Workspace workspace(device_);
  for (Index index = 0, first = 0; first < rows.count(); ++index, first += slab_rows_) {
    std::unique_ptr<Slab<T>> fresh;
    if (index >= std::ssize(slabs)) {
      if (!most_slabs) most_slabs = affordable_slabs(rows, sizeof(T));
      fresh = upload<T>(device_, rows, first, std::min(rows.count(), first + slab_rows_));
    }
    workspace.reset();
    body({(fresh ? fresh : slabs[index])->block(), first, workspace, sums, nullptr});
    if (fresh && index < *most_slabs) slabs.push_back(std::move(fresh));
  }
}

Values DeviceRows::sum(const Rows& rows, Index size, DType dtype, const Rows::Body& body) {
  Values totals(size);
  {
    const std::unique_lock turn = take_device_turn();
    Workspace workspace(device_);
    const std::span sums(workspace.take_zeros<double>(size), size);
    with_real_type(dtype, [&]<class T>(T) { visit_slabs<T>(rows, sums, body); });
    device_.download(sums.data(), sums.size_bytes(), totals.data());
  }
  if (incomplete_.count() > 0) add_scaled(totals, 1, incomplete_.sum_locally(size, body));
  return totals;
}

}  // namespace polyad::mixture
