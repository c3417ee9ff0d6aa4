// Tests on public data, which run only when POLYAD_DATA names its folder.
#pragma once

#include <string>
#include <string_view>

namespace polyad::testing {

/// True, and the running test counts as skipped, if POLYAD_DATA is not set.
bool skip_without_public_data();

/// The path of a file such as "tables/faithful.csv". Throws if it is missing.
std::string public_data(std::string_view name);

/// Counts the running test as skipped. The caller then returns from it.
void mark_skipped(std::string_view reason);

}  // namespace polyad::testing

/// The first line of a test that calls public_data().
#define NEEDS_PUBLIC_DATA() \
  if (::polyad::testing::skip_without_public_data()) return
