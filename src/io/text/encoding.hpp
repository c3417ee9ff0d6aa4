// Turning a file's bytes into text.
#pragma once

#include <string>
#include <string_view>

#include "polyad/files.hpp"

namespace polyad {

struct DecodedText {
  Bytes utf8;  ///< Without a byte-order mark.
  std::string encoding;
  bool is_marked = false;  ///< Whether a byte-order mark named the encoding.
};

/// The encoding is that of a byte-order mark, or else the given one, or else UTF-8. Text in UTF-8
/// is not copied, so that a large file stays mapped; require_utf8 checks it part by part.
DecodedText decode_text(const Bytes& bytes, std::string_view encoding, std::string_view source);

/// Throws, naming the line, unless the characters that start in [first, last) are valid.
void require_utf8(const DecodedText& text, std::size_t first, std::size_t last,
                  std::string_view source);

}  // namespace polyad
