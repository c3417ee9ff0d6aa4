// What a Tensor handle points to, and the engine's access to it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "autograd/storage.hpp"
#include "core/pool.hpp"
#include "polyad/autograd.hpp"

namespace polyad::detail {

struct TensorState {
  Shape shape;
  DType dtype;
  std::int64_t size;
  std::shared_ptr<Storage> storage;
  std::shared_ptr<Node> node;  ///< Null unless the tensor requires a gradient.
};

struct TensorAccess {
  /// Throws if the tensor is undefined.
  static TensorState& state(const Tensor& x);
  static Tensor make(TensorState state);
  /// An undefined tensor that says why it is so, when it is used. The reason is a string literal.
  static Tensor missing(const char* reason);
  /// That reason, or a general one.
  static const char* why_missing(const Tensor& x);
  static long handle_count(const Tensor& x) { return x.state_.use_count(); }
};

}  // namespace polyad::detail

namespace polyad {

/// False within a NoGrad, and so in the closures that backward() runs.
bool is_recording();

/// Undoes a caller's NoGrad, for a routine that needs gradients of its own.
class WithGrad {
 public:
  WithGrad();

 private:
  NoGrad restorer_;
};

/// The memory to give backend()'s kernels, or null for an undefined tensor. It may be a device's.
/// Writing through it does not raise the version, so write only a result that nothing has read yet.
void* raw(const Tensor& x);
/// The same, for changing a tensor in place.
void* raw_for_update(const Tensor& x);
/// The same as raw(), on this device rather than the current one. Null is the host.
void* raw_on(Device* device, const Tensor& x);

/// The storage behind a tensor. Tensors that share their values return the same pointer.
detail::Storage* storage_of(const Tensor& x);

/// The same values under another shape of the same size, outside any graph.
Tensor alias(const Tensor& x, const Shape& shape);

/// x with its last two axes swapped, outside any graph. Its values are made when they are first
/// read, unless x could change unnoticed before that.
Tensor deferred_transpose(const Tensor& x);

/// If x is such a tensor and has yet to be made, its transpose, for reading. Otherwise undefined.
/// While this lives, another thread's write to those values waits.
class StoredTranspose {
 public:
  explicit StoredTranspose(const Tensor& x);
  ~StoredTranspose();
  StoredTranspose(const StoredTranspose&) = delete;
  StoredTranspose& operator=(const StoredTranspose&) = delete;
  const Tensor& values() const { return values_; }

 private:
  Tensor values_;
};

Tensor empty_like(const Tensor& x);

/// A tensor that reads these values where they are. They must outlive it, and it must not be
/// changed.
Tensor borrowed_tensor(const Shape& shape, DType dtype, const void* values);

/// True if backward() leaves a gradient in this tensor, rather than passing it on.
bool is_leaf(const Tensor& x);

/// True if no other handle can see these values.
bool is_sole_owner(const Tensor& x);

/// A tensor for a result that is computed from `gradient` element by element. If nothing else can
/// see the gradient, it is the gradient itself, which is already in cache. Otherwise it is new.
Tensor overwritable(const Tensor& gradient);

}  // namespace polyad
