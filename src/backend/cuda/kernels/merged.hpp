// Merging small kernels into one launch.
//
// A launch costs microseconds however little it does, and most ops of a step are small: losses,
// labels, running statistics. So such a kernel is only noted down, as a record. Before the next
// large one, a single block of threads runs all the records in turn, with a barrier after each.
#pragma once

#include "backend/cuda/kernels/bodies.hpp"

namespace polyad::POLYAD_INSTANCE {

/// One block gets through this many elements in about the time of a launch.
inline constexpr Index most_merged_elements = 8192;
/// The limit for a body that loops, on the turns of all its threads together, and on those of one.
inline constexpr Index most_merged_terms = 8 * most_merged_elements;
inline constexpr Index longest_merged_loop = 256;

template <class... Bodies>
struct BodyList {
  static constexpr int absent = sizeof...(Bodies);

  template <class Body>
  static constexpr int index_of() {
    int index = 0;
    static_cast<void>(((std::is_same_v<Body, Bodies> || (++index, false)) || ...));
    return index;
  }
};

using MergedBodies =
    BodyList<Fill<float>, Convert<float, float>, Copy<std::int32_t, ShortWalk>,
             AddInto<float, ShortWalk>, Gather<std::int32_t>, CollectPicks<float>, OneHot<float>,
             MapUnary<float>, MapGradient<float>, MapBinary<float, ShortWalk>, ReducePiece<float>,
             PlainProduct<float>, AddAndRectify<float>>;

struct RecordHead {
  int kind;  ///< The body's index in MergedBodies.
  int count;
};

template <class Body>
struct Record {
  RecordHead head;
  Body body;
};

void launch_records(std::span<const std::byte> records);

/// Does what launch() does, in a shared launch if the work is small and the body is listed above.
template <class Body>
void launch_or_merge(Index count, const Body& body) {
  constexpr int kind = MergedBodies::index_of<Body>();
  if constexpr (kind != MergedBodies::absent) {
    if (count > 0 && count <= most_merged_elements) {
      const Record<Body> record{{kind, static_cast<int>(count)}, body};
      return device().defer(std::as_bytes(std::span(&record, 1)), launch_records);
    }
  }
  launch(count, body);
}

}  // namespace polyad::POLYAD_INSTANCE
