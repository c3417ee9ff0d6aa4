#include "backend/backend.hpp"
#include "backend/cpu/simd/math.hpp"

namespace polyad::POLYAD_ISA {
const Backend& cpu_backend() {
  static const Backend instance;
  return instance;
}
}  // namespace polyad::POLYAD_ISA
