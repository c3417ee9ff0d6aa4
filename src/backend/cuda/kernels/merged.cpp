#include "backend/cuda/kernels/merged.hpp"

#include <cstring>

namespace polyad::POLYAD_INSTANCE {
namespace {

template <class List>
struct Program;

template <class... Bodies>
struct Program<BodyList<Bodies...>> {
  std::size_t size;
  alignas(8) std::byte records[Device::most_merged_bytes];

  // Calls run(count, body) for each record.
  template <class Run>
  POLYAD_KERNEL void for_each(const Run& run) const {
    for (const std::byte* next = records; next != records + size;) {
      const int kind = reinterpret_cast<const RecordHead*>(next)->kind;
      int index = 0;
      ((kind == index++ ? run_record<Bodies>(next, run) : void()), ...);
    }
  }

  template <class Body, class Run>
  POLYAD_KERNEL static void run_record(const std::byte*& next, const Run& run) {
    static_assert(alignof(Record<Body>) == 8);
    const auto& record = *reinterpret_cast<const Record<Body>*>(next);
    run(record.head.count, record.body);
    next += sizeof record;
  }
};

}  // namespace

void launch_records(std::span<const std::byte> records) {
  Program<MergedBodies> program{records.size(), {}};
  std::memcpy(program.records, records.data(), records.size());
  launch_in_turn(program);
}

}  // namespace polyad::POLYAD_INSTANCE
