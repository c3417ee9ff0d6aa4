// All that a group of ranks needs from MPI: each hands a parcel of bytes to each of the others.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "polyad/ranks.hpp"

namespace polyad {

/// The bytes to send to one other rank, and the place for those that it sends. Either may be empty.
struct Parcels {
  std::string_view out;
  std::span<char> in;
};

/// What a rank tells all the others before any parcel is sent. See collective.cpp.
struct RollCall {
  std::int64_t purpose = 0;
  std::int64_t value = 0;
};

class detail::Link {
 public:
  Link(int own_rank, int size) : rank(own_rank), parcels(size), calls(size) {}
  virtual ~Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  /// Sends and receives `parcels`. Every receiver knows the size of what it gets. If the others
  /// `may_be_late`, a long wait should sleep. Throws Error if the connection fails.
  virtual void deliver(bool may_be_late) = 0;

  const int rank;
  // Both lists have one entry for each rank. They are allocated in advance, so that a rank which
  // has run out of memory can still tell the others.
  std::vector<Parcels> parcels;
  std::vector<RollCall> calls;
  std::int64_t bytes_sent = 0;
  bool is_broken = false;  ///< A delivery has failed, so the others cannot be told anything.
};

}  // namespace polyad
