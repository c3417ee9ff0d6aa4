// OpenBLAS takes a large buffer for each call on matrices. It keeps those that it has mapped, but
// if the system refuses it another, it asks again for ever.
#pragma once

#include "backend/cpu/blas.hpp"

namespace polyad {

/// A SerialBlas under which one call at a time may take a buffer. With a limit on the process's
/// memory, the buffers are mapped beforehand and threads take turns with them, so that the limit
/// never changes a result. Throws std::bad_alloc if there is no room for even one.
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
