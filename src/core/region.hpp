// An allocator inside memory that someone else owns.
#pragma once

#include <cstddef>
#include <span>

namespace polyad {

/// Takes the first hole that fits, and joins neighbouring holes. It keeps its list of them in the
/// holes themselves. Sizes and addresses are multiples of `unit`. Not thread-safe.
class Region {
 public:
  static constexpr std::size_t unit = 64;

  Region() = default;
  explicit Region(std::span<std::byte> memory);

  std::size_t size() const { return memory_.size(); }
  bool contains(const void* memory) const;
  bool is_unused() const { return first_hole_ != nullptr && first_hole_->bytes == size(); }

  void* take(std::size_t bytes);  ///< Null if no hole is large enough.
  void give_back(void* memory, std::size_t bytes);

 private:
  struct Hole {
    Hole* next;  // At a higher address.
    std::size_t bytes;

    std::byte* start() { return reinterpret_cast<std::byte*>(this); }
    void absorb_next();
  };

  std::span<std::byte> memory_;
  Hole* first_hole_ = nullptr;
};

}  // namespace polyad
