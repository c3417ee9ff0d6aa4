// Copying windows of an image into the rows of a matrix (im2col), and adding them back (col2im).
// Both work on the windows of output pixels [first, first + count), counted over the whole batch.
#pragma once

#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {

/// `count` runs of `length` contiguous elements, equally spaced in the source and in the target.
/// One row of a window is such a run, both in the image and in its patch.
struct Runs {
  Index count;
  Index length;
  Index from_step;
  Index to_step;
};

/// Stores combine(from, to) over all the runs. With three channels a run is only a vector or two,
/// and choosing the vectors' widths for each run would cost more than the copy. So for short runs
/// the loops are swapped: the first vector of every run, then the second, and so on.
template <Index Bytes = vector_bytes, class T, class Combine>
POLYAD_INLINE void combine_runs(const T* from, T* to, Runs runs, const Combine& combine) {
  constexpr Index width = Bytes / Index{sizeof(T)};
  if (Bytes == vector_bytes && runs.length > 4 * width) {
    for (Index i = 0; i < runs.count; ++i)
      combine_run(from + i * runs.from_step, runs.length, to + i * runs.to_step, combine);
    return;
  }
  for (; runs.length >= width; runs.length -= width, from += width, to += width) {
    _Pragma("GCC unroll 2") for (Index i = 0; i < runs.count; ++i) {
      T* const target = to + i * runs.to_step;
      store(target, combine(load<Bytes>(from + i * runs.from_step), load<Bytes>(target)));
    }
  }
  if constexpr (width > 1) {
    if (runs.length > 0) combine_runs<Bytes / 2>(from, to, runs, combine);
  }
}

/// Neighbouring windows in one line of the output, all cut alike by the image's edges.
struct WindowGroup {
  Index count;
  Index rows;    ///< Of each window, inside the image.
  Index length;  ///< Of each row, inside the image.
  Index image;   ///< The offset of the first element inside the image...
  Index patch;   ///< ...and its place among the patches.
  Index first;   ///< The row of the patches that holds the first window.
};

/// Calls visit(WindowGroup) until all the windows have been covered.
template <class Visit>
POLYAD_INLINE void for_each_group(const Window w, Index first, Index count, const Visit& visit) {
  const Index run = w.x.kernel * w.channels;
  const Index end_of_whole = w.x.image + w.x.padding < w.x.kernel
                                 ? 0
                                 : (w.x.image + w.x.padding - w.x.kernel) / w.x.stride + 1;
  Index x = first % w.x.output;
  Index y = first / w.x.output % w.y.output;
  Index sample = first / w.x.output / w.y.output;
  for (Index done = 0; done < count;) {
    const Index top = y * w.y.stride - w.y.padding;
    const Index left = x * w.x.stride - w.x.padding;
    const Index inner_top = larger(top, 0);
    const Index inner_left = larger(left, 0);
    const Index columns = larger(smaller(left + w.x.kernel, w.x.image) - inner_left, 0);
    const Index windows = columns == w.x.kernel ? smaller(end_of_whole - x, count - done) : 1;
    visit(WindowGroup{
        windows, columns > 0 ? larger(smaller(top + w.y.kernel, w.y.image) - inner_top, 0) : 0,
        columns * w.channels,
        ((sample * w.y.image + inner_top) * w.x.image + inner_left) * w.channels,
        (done * w.y.kernel + inner_top - top) * run + (inner_left - left) * w.channels, done});
    done += windows;
    x += windows;
    if (x < w.x.output) continue;
    x = 0;
    if (++y < w.y.output) continue;
    y = 0;
    ++sample;
  }
}

/// image [batch, height, width, channels] -> patches [count, depth], with zeros for the padding.
template <class T>
void im2col(const Window w, const T* image, Index first, Index count, T* patches) {
  const Index run = w.x.kernel * w.channels;
  const Index depth = w.y.kernel * run;
  for_each_group(w, first, count, [&](const WindowGroup& group) {
    if (group.rows * group.length < depth)
      zero_run(patches + group.first * depth, group.count * depth);
    for (Index y = 0; y < group.rows; ++y) {
      combine_runs(image + group.image + y * w.x.image * w.channels,
                   patches + group.patch + y * run,
                   {group.count, group.length, w.x.stride * w.channels, depth},
                   [](auto source, auto /*target*/) { return source; });
    }
  });
}

/// Adds patches [count, depth] to their windows in image [batch, height, width, channels].
template <class T>
void col2im(const Window w, const T* patches, Index first, Index count, T* image) {
  const Index run = w.x.kernel * w.channels;
  const Index depth = w.y.kernel * run;
  // A load that overlaps part of a recent store stalls, so overlapping windows take turns.
  const Index turns = divide_up(w.x.kernel, w.x.stride);
  const Index step = w.x.stride * w.channels;
  for_each_group(w, first, count, [&](const WindowGroup& group) {
    for (Index turn = 0; turn < smaller(turns, group.count); ++turn) {
      const Runs runs{group.count == 1 ? 1 : divide_up(group.count - turn, turns), group.length,
                      turns * depth, turns * step};
      for (Index y = 0; y < group.rows; ++y) {
        combine_runs(patches + group.patch + turn * depth + y * run,
                     image + group.image + turn * step + y * w.x.image * w.channels, runs,
                     [](auto source, auto target) { return source + target; });
      }
    }
  });
}

}  // namespace polyad::POLYAD_ISA
