// OpenBLAS needs a large buffer for each call on matrices. It reuses those that it has mapped, but
// if the system refuses it a new one, it retries for ever. This keeps it from needing a new one.
#pragma once

#include "backend/cpu/blas.hpp"

namespace polyad {

/// Hold one around each BLAS or LAPACK call on matrices. It includes a SerialBlas. With a limit on
/// the process's memory, the buffers are mapped beforehand and threads take turns with them, so
/// that the limit never changes a result. Throws std::bad_alloc if there is no room for even one.
class BufferedBlas {
 public:
  BufferedBlas();
  ~BufferedBlas();
  BufferedBlas(const BufferedBlas&) = delete;
  BufferedBlas& operator=(const BufferedBlas&) = delete;

 private:
  SerialBlas serial_;
};

}  // namespace polyad
