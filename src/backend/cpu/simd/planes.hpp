// Following a Walk on all threads, two loops at a time.
#pragma once

#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {

/// A rectangle of a walk's two innermost loops.
struct Plane {
  Walk::Offsets start;
  Walk::Loop rows;
  Walk::Loop columns;
  Index position;  ///< Of its first element, in the order of the walk.
};

/// Cuts a walk into planes of at most this many rows and columns, and calls visit(plane).
class Planes {
 public:
  Planes(const Walk& walk, Index most_rows, Index most_columns)
      : walk_(walk),
        rows_(walk.depth > 1 ? walk.loops[walk.depth - 2] : Walk::Loop{1, 0, 0}),
        columns_(walk.run()),
        height_(larger(smaller(most_rows, rows_.extent), 1)),
        width_(larger(smaller(most_columns, columns_.extent), 1)),
        down_(divide_up(rows_.extent, height_)),
        across_(divide_up(columns_.extent, width_)),
        count_(walk.run_count() / larger(rows_.extent, 1) * down_ * across_) {}

  /// Planes of about a piece each, with rows as long as they can be.
  explicit Planes(const Walk& walk)
      : Planes(walk, piece_size / larger(walk.run().extent, 1), piece_size) {}

  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_piece(count_, height_ * width_, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) visit(at(i));
    });
  }

 private:
  [[gnu::noinline]] Plane at(Index i) const {
    const Index band = i / across_, left = i % across_ * width_;
    const Index top = band % down_ * height_, run = band / down_ * rows_.extent + top;
    const Walk::Offsets start = walk_.start_of_run(run);
    return {{start.first + left * columns_.first_step, start.second + left * columns_.second_step},
            {smaller(height_, rows_.extent - top), rows_.first_step, rows_.second_step},
            {smaller(width_, columns_.extent - left), columns_.first_step, columns_.second_step},
            run * columns_.extent + left};
  }

  const Walk& walk_;
  Walk::Loop rows_, columns_;
  Index height_, width_, down_, across_, count_;
};

}  // namespace polyad::POLYAD_ISA
