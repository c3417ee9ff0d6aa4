// Deflated data, and gzip files.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/files/spool.hpp"
#include "polyad/files.hpp"

namespace polyad {

struct Inflated {
  std::size_t consumed = 0;
  std::uint32_t checksum = 0;
};

/// Unpacks deflated streams into one result. Throws if they grow more than limits.hpp allows.
class Unpacker {
 public:
  explicit Unpacker(std::string_view source) : source_(source) {}

  /// Unpacks the stream at the start of `packed`, which must go on for 8 bytes after it.
  Inflated append(std::string_view packed);
  Bytes finish() { return out_.finish(); }

 private:
  std::string_view source_;
  std::size_t consumed_ = 0;
  Spool out_;
};

bool is_gzip(std::string_view bytes);
Bytes gunzip(std::string_view bytes, std::string_view source);

}  // namespace polyad
