// Choosing an instruction set at run time.
//
// Each file in simd/ is compiled once per instruction set, into the namespace polyad::POLYAD_ISA.
// A family of kernels offers one function there, and is reached like this:
//
//   POLYAD_DECLARE_PER_ISA(const Backend& cpu_backend());
//   return active_isa() == Isa::reference ? plain : POLYAD_FOR_ACTIVE_ISA(cpu_backend());
#pragma once

namespace polyad {

enum class Isa { reference, portable, avx2, avx512 };

Isa active_isa();

}  // namespace polyad

#if defined(__x86_64__)
#define POLYAD_DECLARE_PER_ISA(declaration) \
  namespace portable {                      \
  declaration;                              \
  }                                         \
  namespace avx2 {                          \
  declaration;                              \
  }                                         \
  namespace avx512 {                        \
  declaration;                              \
  }                                         \
  static_assert(true)
#define POLYAD_FOR_ACTIVE_ISA(call)           \
  (active_isa() == Isa::avx512 ? avx512::call \
   : active_isa() == Isa::avx2 ? avx2::call   \
                               : portable::call)
#else
#define POLYAD_DECLARE_PER_ISA(declaration) \
  namespace portable {                      \
  declaration;                              \
  }                                         \
  static_assert(true)
#define POLYAD_FOR_ACTIVE_ISA(call) (portable::call)
#endif
