#include "mixture/rows/slabs.hpp"

#include <algorithm>

namespace polyad::mixture {

DeviceLimits& device_limits() {
  static DeviceLimits limits;
  return limits;
}

bool suits_device(Index rows, Index columns) {
  return rows > 0 && rows * columns >= device_limits().least_cells;
}

Index slab_rows(Index columns) {
  constexpr Index usual_cells = Index{1} << 22;
  constexpr Index fewest_blocks = 16;
  const Index blocks = std::max(usual_cells / (block_rows * (columns + 1)), fewest_blocks);
  return block_rows * std::min(blocks, device_limits().most_slab_blocks);
}

std::unique_lock<std::mutex> take_device_turn() {
  static std::mutex turn;
  return std::unique_lock(turn);
}

template <class T>
SlabBuilder<T>::SlabBuilder(Index rows, Index columns)
    : rows_(rows),
      memory_(sizeof(T) * (columns + 1) * padded(rows)),
      lines_{memory_.as<T>(), columns + 1, padded(rows)} {}

template <class T>
void SlabBuilder<T>::place(const Block& block, Index first_row) {
  const Lines<const T> x = block.lines<T>();
  for (Index c = 0; c < x.count; ++c) std::copy_n(line(x, c), x.width, line(lines_, c) + first_row);
  T* const weights = line(lines_, x.count) + first_row;
  std::copy_n(block.weights<T>(), x.width, weights);
  for (const Gap& gap : block.gaps()) weights[gap.row] = 0;
}

template <class T>
std::unique_ptr<Slab<T>> SlabBuilder<T>::send(Device& device) const {
  auto slab = std::make_unique<Slab<T>>(device, rows_, lines_.count - 1);
  device.upload(lines_.data, sizeof(T) * lines_.count * lines_.width, slab->lines().data);
  return slab;
}

template class SlabBuilder<float>;
template class SlabBuilder<double>;

}  // namespace polyad::mixture
