#include "backend/cpu/simd/cpu_backend.hpp"

namespace polyad::POLYAD_ISA {

const Backend& cpu_backend() {
  static const CpuBackend instance;
  return instance;
}

}  // namespace polyad::POLYAD_ISA
