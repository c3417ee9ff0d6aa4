#include "io/files/zip.hpp"

#include <algorithm>

#include "io/files/byte_order.hpp"
#include "io/files/inflate.hpp"
#include "io/files/limits.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::uint64_t moved_to_zip64 = 0xFFFFFFFF;

struct Directory {
  std::uint64_t entries, offset;
};

Directory find_directory(const FieldReader& file) {
  const std::size_t end = file.bytes.rfind("PK\5\6");
  require(end != std::string_view::npos, file.source,
          " is cut short: its zip directory is missing");
  if (end >= 20 && file.slice(end - 20, 4) == "PK\6\7") {
    const std::uint64_t end64 = file.integer(end - 12, 8);
    require(file.slice(end64, 4) == "PK\6\6", file.source, " has a damaged zip64 directory");
    return {file.integer(end64 + 32, 8), file.integer(end64 + 48, 8)};
  }
  return {file.integer(end + 10, 2), file.integer(end + 16, 4)};
}

/// The extra field with tag 1 holds, in this order, those values that did not fit in 32 bits.
void apply_zip64(ZipEntry& entry, const FieldReader& extras) {
  for (std::uint64_t at = 0; extras.holds(at, 4); at += 4 + extras.integer(at + 2, 2)) {
    if (extras.integer(at, 2) != 1) continue;
    for (std::uint64_t* value : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (*value != moved_to_zip64) continue;
      *value = extras.integer(at + 4, 8);
      at += 8;
    }
    return;
  }
}

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

std::vector<ZipEntry> list_zip(std::string_view bytes, std::string_view source) {
  const FieldReader file{bytes, source};
  const Directory directory = find_directory(file);
  std::uint64_t room = std::max<std::uint64_t>(limits::freely_unpacked_bytes,
                                               bytes.size() * limits::unpacking_ratio);
  std::vector<ZipEntry> entries;
  for (std::uint64_t at = directory.offset; entries.size() < directory.entries;) {
    require(file.slice(at, 4) == "PK\1\2", source, " has a damaged zip directory");
    ZipEntry entry{.name = file.slice(at + 46, file.integer(at + 28, 2)),
                   .flags = file.integer(at + 8, 2),
                   .method = file.integer(at + 10, 2),
                   .checksum = file.integer(at + 16, 4),
                   .size = file.integer(at + 24, 4),
                   .packed_size = file.integer(at + 20, 4),
                   .offset = file.integer(at + 42, 4)};
    const std::string_view extras =
        file.slice(at + 46 + entry.name.size(), file.integer(at + 30, 2));
    apply_zip64(entry, {extras, source});
    require(entry.size <= room, source, " unpacks to more than ", limits::unpacking_ratio,
            " times its size, which passes the limit; if you trust it, unpack it first");
    room -= entry.size;
    entries.push_back(entry);
    at += 46 + entry.name.size() + extras.size() + file.integer(at + 32, 2);
  }
  return entries;
}

Bytes extract_zip(const Bytes& archive, const ZipEntry& entry, std::string_view source) {
  constexpr std::uint64_t stored = 0, deflated = 8, encrypted = 1;
  const FieldReader file{archive.view, source};
  require((entry.flags & encrypted) == 0 && (entry.method == stored || entry.method == deflated),
          source, " is encrypted or packed in an unusual way; unpack it first");
  require(file.slice(entry.offset, 4) == "PK\3\4", source, " has a damaged zip entry");
  const std::uint64_t start =
      entry.offset + 30 + file.integer(entry.offset + 26, 2) + file.integer(entry.offset + 28, 2);

  Bytes contents{file.slice(start, entry.packed_size), archive.owner};
  std::uint32_t actual = 0;
  if (entry.method == deflated) {
    Unpacker unpacker(source);
    actual = unpacker.append(archive.view.substr(start)).checksum;
    contents = unpacker.finish();
  } else {
    actual = checksum(contents.view);
  }
  require(actual == entry.checksum && contents.view.size() == entry.size, source,
          " is damaged: the checksum of ", in_quotes(entry.name), " is wrong");
  return contents;
}

}  // namespace polyad
