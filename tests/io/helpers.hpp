// What the tests of the readers share. tools/bench/io_samples.py wrote the samples.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "io/text/cells.hpp"
#include "polyad/random.hpp"
#include "polyad/table.hpp"
#include "support/files.hpp"
#include "support/rejection.hpp"

namespace polyad::testing {

using Strings = std::vector<std::string>;

inline std::string sample_path(const std::string& name) {
  return source_path("tests/io/samples/" + name);
}
inline std::string sample(const std::string& name) { return file_bytes(sample_path(name)); }

/// Names and exact values, such as "x y | 1.5 2 | nan 4".
inline std::string spelled(const Table& table) {
  std::string text;
  for (const std::string& name : table.names()) text += name + ' ';
  const std::vector<double> values = table.to_tensor().to_vector();
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += (i % table.columns() == 0 ? "| " : "") + exact_text(values[i]) + ' ';
  }
  return text.substr(0, text.size() - 1);
}

inline bool mentions(const Strings& notes, const std::string& words) {
  for (const std::string& note : notes) {
    if (note.find(words) != std::string::npos) return true;
  }
  return false;
}

/// Up to `most` pieces, drawn at random.
inline std::string random_text(Rng& rng, const Strings& pieces, std::int64_t most) {
  std::string text;
  for (auto count = rng.below(most + 1); count > 0; --count)
    text += pieces[rng.below(std::ssize(pieces))];
  return text;
}

/// How many of the file's proper beginnings `read` accepts.
template <class Read>
int accepted_beginnings(const std::string& file, const Read& read) {
  int accepted = 0;
  for (std::size_t size = 0; size < file.size(); size += 1 + size / 40) {
    try {
      read(file.substr(0, size));
      ++accepted;
    } catch (const InputError&) {
      continue;
    }
  }
  return accepted;
}

}  // namespace polyad::testing
