#include "io/text/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "core/threads/parallel.hpp"
#include "io/files/spool.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

using namespace std::string_view_literals;

// UTF-32's first mark starts with UTF-16's, so it comes before it.
constexpr auto byte_order_marks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xEF\xBB\xBF", "utf-8"},
    {"\xFF\xFE\0\0"sv, "utf-32le"},
    {"\0\0\xFE\xFF"sv, "utf-32be"},
    {"\xFF\xFE", "utf-16le"},
    {"\xFE\xFF", "utf-16be"},
});

/// Writes the bytes to `out`, if there is one, as UTF-8. Returns how many of them were valid.
std::size_t convert(std::string_view bytes, const std::string& encoding, Spool* out) {
  // Files that people call Latin-1 come from Windows, which has letters in place of its controls.
  iconv_t opened = iconv_open("UTF-8", encoding == "latin-1" ? "WINDOWS-1252" : encoding.c_str());
  require(reinterpret_cast<std::intptr_t>(opened) != -1, "--encoding ", in_quotes(encoding),
          " is unknown on this system; 'iconv -l' lists the names");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  char* from = const_cast<char*>(bytes.data());
  std::size_t left = bytes.size();
  std::array<char, 32768> piece;
  for (bool is_done = false; !is_done;) {
    // A last call without input hands over a letter that was held back for a possible accent.
    is_done = left == 0;
    char* to = piece.data();
    std::size_t room = piece.size();
    const bool failed = iconv(opened, is_done ? nullptr : &from, &left, &to, &room) == SIZE_MAX;
    is_done = is_done || (failed && errno != E2BIG);
    if (out != nullptr) out->write({piece.data(), piece.size() - room});
  }
  return bytes.size() - left;
}

/// Most tables are ASCII. They skip iconv's check, which would take as long as parsing them.
bool is_ascii(std::string_view text) {
  char bits = 0;
#pragma omp simd reduction(| : bits)
  for (const char c : text) bits |= c;
  return (bits & 0x80) == 0;
}

[[noreturn]] void reject_byte(const DecodedText& text, std::string_view above, char byte,
                              std::string_view source) {
  const auto line = 1 + std::max(std::ranges::count(above, '\n'), std::ranges::count(above, '\r'));
  constexpr std::string_view digits = "0123456789ABCDEF";
  reject(source, ", line ", line, ": the byte 0x", digits[byte >> 4 & 15], digits[byte & 15],
         " is not valid ", text.encoding == "utf-8" ? "UTF-8" : text.encoding,
         text.is_marked ? ", which the file's byte-order mark names, whatever --encoding says"
                        : "; correct it, or name the file's encoding with --encoding, such as "
                          "windows-1252, windows-1251 or shift_jis");
}

}  // namespace

DecodedText decode_text(const Bytes& bytes, std::string_view encoding, std::string_view source) {
  DecodedText text{bytes, encoding.empty() ? "utf-8" : fold_name(encoding)};
  std::string_view& rest = text.utf8.view;
  for (const auto& [mark, name] : byte_order_marks) {
    if (text.is_marked || !rest.starts_with(mark)) continue;
    rest.remove_prefix(mark.size());
    text.encoding = name;
    text.is_marked = true;
  }
  if (text.encoding == "utf-8") return text;
  Spool spool;
  const std::size_t valid = convert(rest, text.encoding, &spool);
  const Bytes converted = spool.finish();
  if (valid < rest.size()) reject_byte(text, converted.view, rest[valid], source);
  text.utf8 = converted;
  return text;
}

void require_utf8(const DecodedText& text, std::size_t first, std::size_t last,
                  std::string_view source) {
  constexpr std::size_t piece_bytes = 1 << 18;
  const std::string_view all = text.utf8.view;
  // A piece must not start with one of the up to three bytes that continue a character.
  const auto start_of = [&](std::size_t piece) {
    std::size_t at = std::min(first + piece * piece_bytes, last);
    const std::size_t most = std::min(at + 3, all.size());
    while (at > 0 && at < most && (all[at] & 0xC0) == 0x80) ++at;
    return at;
  };
  const auto pieces = static_cast<std::int64_t>((last - first) / piece_bytes + 1);
  parallel_for(pieces, [&](std::int64_t index, int) {
    const std::size_t start = start_of(index);
    const std::string_view piece = all.substr(start, start_of(index + 1) - start);
    if (is_ascii(piece)) return;
    const std::size_t end = start + convert(piece, "UTF-8", nullptr);
    if (end < start + piece.size()) reject_byte(text, all.substr(0, end), all[end], source);
  });
}

}  // namespace polyad
