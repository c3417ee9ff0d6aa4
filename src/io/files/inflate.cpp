#include "io/files/inflate.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#include "io/files/byte_order.hpp"
#include "io/files/limits.hpp"

static void* grow_within_limit(void* block, std::size_t size) {
  return size > polyad::limits::freely_unpacked_bytes ? nullptr : std::realloc(block, size);
}

#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STBI_NO_STDIO
#define STBI_MALLOC(size) std::malloc(size)
#define STBI_FREE(block) std::free(block)
#define STBI_REALLOC(block, size) grow_within_limit(block, size)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"  // stb casts these macros.
#include <stb/stb_image.h>
#pragma GCC diagnostic pop

namespace polyad {
namespace {

/// tables[k][b] is the effect of the byte b followed by k zeros, so eight bytes go at once.
constexpr auto checksum_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t state = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) * 0xEDB88320);
      table[byte] = state;
    }
  }
  return tables;
}();

/// stb's own entry points hold the whole result on the heap, stop at 2 GB and do not say where a
/// stream ended. So this calls its block decoders directly, and keeps only a sliding window.
class BlockDecoder {
 public:
  explicit BlockDecoder(std::string_view packed) : start_(packed.data()) {
    state_.zbuffer = reinterpret_cast<stbi_uc*>(const_cast<char*>(start_));
    state_.zbuffer_end = state_.zbuffer + packed.size();
    state_.zout = state_.zout_start = static_cast<char*>(std::malloc(4 * window));
    if (state_.zout == nullptr) throw std::bad_alloc();
    state_.zout_end = state_.zout + 4 * window;
    state_.z_expandable = 1;
  }
  ~BlockDecoder() { std::free(state_.zout_start); }
  BlockDecoder(const BlockDecoder&) = delete;
  BlockDecoder& operator=(const BlockDecoder&) = delete;

  bool finished() const { return finished_; }
  std::size_t consumed() const {
    return reinterpret_cast<const char*>(state_.zbuffer) - start_ - state_.num_bits / 8;
  }

  /// The next block's bytes, valid until the next call.
  std::string_view next_block(std::string_view source) {
    const std::size_t kept = std::min<std::size_t>(state_.zout - state_.zout_start, window);
    std::memmove(state_.zout_start, state_.zout - kept, kept);
    state_.zout = state_.zout_start + kept;
    finished_ = stbi__zreceive(&state_, 1) != 0;
    const bool is_decoded = decode(stbi__zreceive(&state_, 2));
    const bool is_cut = stbi__zeof(&state_) != 0;
    require(is_decoded || is_cut || state_.zout - state_.zout_start < most_block_bytes / 2, source,
            " has a packed block that passes the limit of ", most_block_bytes >> 20, " MiB");
    require(is_decoded && !is_cut, source, is_cut ? " is cut short" : " is damaged",
            ": its packed data fails at byte ", consumed());
    return {state_.zout_start + kept, state_.zout};
  }

 private:
  static constexpr std::size_t window = 32768;
  static constexpr std::int64_t most_block_bytes = limits::freely_unpacked_bytes;

  bool decode(unsigned type) {
    if (type == 0) return stbi__parse_uncompressed_block(&state_) != 0;
    const bool has_codes =
        type == 1 ? stbi__zbuild_huffman(&state_.z_length, stbi__zdefault_length, 288) != 0 &&
                        stbi__zbuild_huffman(&state_.z_distance, stbi__zdefault_distance, 32) != 0
                  : type == 2 && stbi__compute_huffman_codes(&state_) != 0;
    return has_codes && stbi__parse_huffman_block(&state_) != 0;
  }

  const char* start_;
  stbi__zbuf state_{};
  bool finished_ = false;
};

/// Where the packed data starts, in the gzip member at `offset`.
std::size_t skip_gzip_header(const FieldReader& file, std::size_t offset) {
  constexpr unsigned has_checksum = 2, has_extra = 4, has_name = 8, has_comment = 16;
  const std::uint64_t flags = file.integer(offset + 3, 1);
  offset += 10;
  if ((flags & has_extra) != 0) offset += 2 + file.integer(offset, 2);
  for (const unsigned text_field : {has_name, has_comment}) {
    if ((flags & text_field) == 0) continue;
    while (file.integer(offset, 1) != 0) ++offset;
    ++offset;
  }
  if ((flags & has_checksum) != 0) offset += 2;
  file.slice(offset, 8);
  return offset;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes, std::uint32_t before) {
  std::uint32_t state = ~before;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, bytes.data(), 8);
    eight ^= state;
    state = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) state ^= checksum_tables[7 - i][(eight >> (8 * i)) & 255];
  }
  for (const char byte : bytes) state = (state >> 8) ^ checksum_tables[0][(state ^ byte) & 255];
  return ~state;
}

Inflated Unpacker::append(std::string_view packed) {
  BlockDecoder decoder(packed);
  Inflated result;
  while (!decoder.finished()) {
    const std::string_view block = decoder.next_block(source_);
    result = {decoder.consumed(), checksum(block, result.checksum)};
    const std::size_t allowed = std::max<std::size_t>(
        limits::freely_unpacked_bytes, (consumed_ + result.consumed) * limits::unpacking_ratio);
    require(out_.size() + block.size() <= allowed, source_, " unpacks to more than ",
            limits::unpacking_ratio, " times its size, which passes the limit; if you trust it, ",
            "unpack it first");
    out_.write(block);
  }
  consumed_ += result.consumed;
  return result;
}

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B\x08"); }

Bytes gunzip(std::string_view bytes, std::string_view source) {
  const FieldReader file{bytes, source};
  Unpacker unpacker(source);
  std::size_t offset = 0;
  while (is_gzip(bytes.substr(offset))) {
    offset = skip_gzip_header(file, offset);
    const Inflated member = unpacker.append(bytes.substr(offset));
    const std::uint64_t checksum_and_size = file.integer(offset + member.consumed, 8);
    require(static_cast<std::uint32_t>(checksum_and_size) == member.checksum, source,
            " is damaged: its gzip checksum is wrong");
    offset += member.consumed + 8;
  }
  require(bytes.find_first_not_of('\0', offset) == std::string_view::npos, source,
          " is damaged: other data follows its gzip data at byte ", offset);
  return unpacker.finish();
}

}  // namespace polyad
