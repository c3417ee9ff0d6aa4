// Collecting more bytes than memory may hold.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "polyad/files.hpp"

namespace polyad {

/// Collects bytes on the heap while they are few, and then in a temporary file without a name.
class Spool {
 public:
  Spool() = default;
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  void write(std::string_view bytes);
  std::size_t size() const { return size_; }
  Bytes finish();

 private:
  std::string buffer_;
  std::size_t size_ = 0;
  int descriptor_ = -1;
};

}  // namespace polyad
