#include "core/region.hpp"

#include <functional>
#include <memory>
#include <new>

namespace polyad {

Region::Region(std::span<std::byte> memory) {
  void* start = memory.data();
  std::size_t bytes = memory.size();
  if (std::align(unit, unit, start, bytes) == nullptr) return;
  memory_ = {static_cast<std::byte*>(start), bytes / unit * unit};
  first_hole_ = new (start) Hole{nullptr, size()};
}

bool Region::contains(const void* memory) const {
  const std::less<const void*> is_before;
  return !is_before(memory, memory_.data()) && is_before(memory, memory_.data() + size());
}

void* Region::take(std::size_t bytes) {
  for (Hole** link = &first_hole_; *link != nullptr; link = &(*link)->next) {
    Hole* const hole = *link;
    if (hole->bytes < bytes) continue;
    *link = hole->bytes == bytes ? hole->next
                                 : new (hole->start() + bytes)
                                       Hole{hole->next, hole->bytes - bytes};
    return hole;
  }
  return nullptr;
}

void Region::give_back(void* memory, std::size_t bytes) {
  Hole* before = nullptr;
  Hole** link = &first_hole_;
  for (; *link != nullptr && *link < memory; link = &before->next) before = *link;
  *link = new (memory) Hole{*link, bytes};
  (*link)->absorb_next();
  if (before != nullptr) before->absorb_next();
}

void Region::Hole::absorb_next() {
  if (next != nullptr && next->start() == start() + bytes)
    *this = {next->next, bytes + next->bytes};
}

}  // namespace polyad
