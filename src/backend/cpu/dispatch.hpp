// Choosing an instruction set at run time.
//
// Each file in simd/ is compiled once per instruction set, into the namespace polyad::POLYAD_ISA.
// A family of kernels offers one function there, and is reached like this:
//
//   POLYAD_DECLARE_PER_ISA(const Backend& cpu_backend());
//   return POLYAD_FOR_ACTIVE_ISA(cpu_backend(), plain);
#pragma once

namespace polyad {

enum class Isa { reference, portable, avx2, avx512, neon };

Isa active_isa();

}  // namespace polyad

// The build defines this as X(isa, argument) for each set that it has.
#ifndef POLYAD_EACH_ISA
#error "a file that chooses among the kernels must be in the Makefile's DISPATCH_SOURCES"
#endif

#define POLYAD_DECLARE_IN(isa, declaration) \
  namespace isa {                           \
  declaration;                              \
  }
#define POLYAD_DECLARE_PER_ISA(declaration) \
  POLYAD_EACH_ISA(POLYAD_DECLARE_IN, declaration) static_assert(true)

#define POLYAD_CALL_IF_ACTIVE(isa, call) active_isa() == Isa::isa ? isa::call:
#define POLYAD_FOR_ACTIVE_ISA(call, plain) (POLYAD_EACH_ISA(POLYAD_CALL_IF_ACTIVE, call) plain)
