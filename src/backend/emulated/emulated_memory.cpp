#include "backend/emulated/emulated_memory.hpp"

#include "polyad/require.hpp"

namespace polyad::emulated {
namespace {

constexpr std::size_t word_bytes = 4;
constexpr int offset_bits = 34;
// Above every address that a process has, and below the byte that aarch64 ignores.
constexpr std::uint64_t first_address = std::uint64_t{1} << 54;
// A NaN in both f32 and f64, and -1 in i32.
constexpr std::byte poison{0xff};

std::uint64_t number_of(const void* address) {
  return (reinterpret_cast<std::uintptr_t>(address) - first_address) >> offset_bits;
}

}  // namespace

void report_fault(std::string_view what) { throw Error(join_text("emulated device: ", what)); }

bool Memory::is_its_address(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) >= first_address / 2;
}

void* Memory::add_block(std::size_t bytes) {
  if (sizeof(void*) < sizeof first_address) report_fault("it needs a 64-bit host");
  if (bytes > unclaimed_bytes()) return nullptr;
  if (unused_numbers_.empty()) {
    blocks_.emplace_back();
    unused_numbers_.push_back(blocks_.size() - 1);
  }
  const std::uint64_t number = unused_numbers_.back();
  unused_numbers_.pop_back();
  blocks_[number].claimed = bytes;
  claimed_ += bytes;
  return reinterpret_cast<void*>(first_address + (number << offset_bits));
}

void Memory::remove_block(void* block) {
  claimed_ -= blocks_[number_of(block)].claimed;
  blocks_[number_of(block)] = {};
  unused_numbers_.push_back(number_of(block));
}

void Memory::open(void* block, std::size_t bytes) {
  Block& opened = blocks_[number_of(block)];
  opened.words.assign(bytes / word_bytes, {});
  opened.bytes.assign(bytes, poison);
}

void Memory::close(void* block) noexcept { blocks_[number_of(block)].bytes.clear(); }

void Memory::begin_launch(std::int64_t bodies) {
  launch_ = next_launch_;
  next_launch_ += 1 + bodies;
  begin_body(0);
}

Memory::Place Memory::locate(const void* address, std::size_t bytes, std::size_t unit) {
  const auto value = static_cast<std::uint64_t>(reinterpret_cast<std::uintptr_t>(address));
  if (!is_its_address(address)) report_fault("a host pointer was given for the device's memory");
  const std::uint64_t offset = value % (std::uint64_t{1} << offset_bits);
  const std::uint64_t number = number_of(address);
  if (number >= blocks_.size() || offset + bytes > blocks_[number].bytes.size())
    report_fault("an access is outside its buffer, or the buffer has been freed");
  if (((offset | bytes) & (unit - 1)) != 0) report_fault("an access is misaligned");
  Block& block = blocks_[number];
  return {block.bytes.data() + offset, block.words.data() + offset / word_bytes};
}

const std::byte* Memory::read(const void* address, std::size_t bytes, std::size_t unit) {
  const Place place = locate(address, bytes, unit);
  for (History* word = place.words; word != place.words + bytes / word_bytes; ++word) {
    if (word->writer == 0) report_fault("an element is read that was never written");
    if (is_other_thread(word->writer)) report_fault("a race: one thread reads what another writes");
    word->reader = is_other_thread(word->reader) ? launch_ : running_;
  }
  return place.bytes;
}

std::byte* Memory::write(void* address, std::size_t bytes, std::size_t unit) {
  const Place place = locate(address, bytes, unit);
  for (History* word = place.words; word != place.words + bytes / word_bytes; ++word) {
    if (is_other_thread(word->writer)) report_fault("a race: two threads write one element");
    if (is_other_thread(word->reader)) report_fault("a race: one thread writes what another reads");
    word->writer = running_;
  }
  return place.bytes;
}

const std::byte* Memory::peek(const void* address, std::size_t bytes) {
  return locate(address, bytes, word_bytes).bytes;
}

}  // namespace polyad::emulated
