// A fitted mixture as C99 that scores one row at a time.
#pragma once

#include <string>
#include <vector>

#include "polyad/mixture.hpp"

namespace polyad {

struct CSource {
  std::string header, source;
};

/// `stem` is the files' name without ".h" and ".c". The C names begin with it too.
/// f32 gives `float`, and f64 `double`.
CSource export_to_c(const Mixture& mixture, const std::vector<std::string>& column_names,
                    const std::string& stem, DType dtype);

/// The stem as the start of a C name. Throws InputError if no #include could name such a file.
std::string c_prefix(const std::string& stem);

}  // namespace polyad
