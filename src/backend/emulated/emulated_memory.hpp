// The emulated device's memory, which knows who has touched each of its words.
//
// Its addresses are not the host's: they hold a block's number and an offset, and following one on
// the host is a segmentation fault, as with a GPU's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace polyad::emulated {

[[noreturn, gnu::cold]] void report_fault(std::string_view what);

/// Not thread-safe. Whatever a GPU would get wrong, or get right only by luck, throws an Error.
class Memory {
 public:
  static constexpr std::size_t capacity = std::size_t{2} << 30;

  static bool is_its_address(const void* address);

  /// Null if the memory is full.
  void* add_block(std::size_t bytes);
  void remove_block(void* block);
  std::size_t unclaimed_bytes() const { return capacity - claimed_; }

  /// Allows access to exactly this much of a block, until close(). It starts as NaNs.
  void open(void* block, std::size_t bytes);
  void close(void* block) noexcept;

  /// Starts work whose bodies, numbered from 0, would run at once on a GPU.
  void begin_launch(std::int64_t bodies);
  void begin_body(std::int64_t body) { running_ = launch_ + 1 + body; }

  /// Where the host keeps these elements, which are aligned to `unit` bytes.
  const std::byte* read(const void* address, std::size_t bytes, std::size_t unit);
  std::byte* write(void* address, std::size_t bytes, std::size_t unit);
  /// For a download, which may include elements that were never written.
  const std::byte* peek(const void* address, std::size_t bytes);

 private:
  /// Identifies one call of a body. Stamps rise, so a launch's own are higher than all before it.
  using Stamp = std::int64_t;
  struct History {
    Stamp writer = 0;  ///< 0 if the word has not been written.
    Stamp reader = 0;  ///< launch_ itself, if several bodies have read the word.
  };
  struct Block {
    std::size_t claimed = 0;
    std::vector<std::byte> bytes;
    std::vector<History> words;
  };
  struct Place {
    std::byte* bytes;
    History* words;
  };

  Place locate(const void* address, std::size_t bytes, std::size_t unit);
  /// Whether another body of the running launch left this stamp.
  bool is_other_thread(Stamp stamp) const { return stamp >= launch_ && stamp != running_; }

  std::vector<Block> blocks_;
  std::vector<std::size_t> unused_numbers_;
  std::size_t claimed_ = 0;
  Stamp launch_ = 0;
  Stamp running_ = 0;
  Stamp next_launch_ = 1;
};

}  // namespace polyad::emulated
