// The Tensor handle: its values and their sharing.
#include <utility>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "backend/device.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"

namespace polyad {

using detail::TensorAccess;
using detail::TensorState;

namespace {

double element(const Tensor& x, Index offset) {
  double value = 0;
  with_any_type(x.dtype(), [&]<class T>(T) { value = x.values<T>()[offset]; });
  return value;
}

void* update_on(Device* device, const Tensor& x) {
  ++storage_of(x)->version;
  return storage_of(x)->write(device);
}

Shape transposed(Shape shape) {
  std::swap(shape[-2], shape[-1]);
  return shape;
}

detail::Matrices as_matrices(DType dtype, const Shape& shape) {
  return {dtype, shape.size() / (shape[-2] * shape[-1]), shape[-2], shape[-1]};
}

// A null shared_ptr can still have a deleter. So the reason takes no room in other tensors.
struct Reason {
  const char* text;
  void operator()(TensorState* /*null*/) const {}
};

}  // namespace

Tensor TensorAccess::missing(const char* reason) {
  Tensor result;
  result.state_ = {nullptr, Reason{reason}, PoolAllocator<TensorState>()};
  return result;
}

const char* TensorAccess::why_missing(const Tensor& x) {
  const Reason* const reason = std::get_deleter<Reason>(x.state_);
  return reason != nullptr ? reason->text : "it was never given a value";
}

TensorState& TensorAccess::state(const Tensor& x) {
  if (!x.defined()) reject("a tensor is undefined: ", why_missing(x));
  return *x.state_;
}

Tensor TensorAccess::make(TensorState state) {
  Tensor result;
  result.state_ = std::allocate_shared<TensorState>(PoolAllocator<TensorState>(), std::move(state));
  return result;
}

Tensor empty(const Shape& shape, DType dtype) {
  const Index size = shape.size();
  auto storage = std::allocate_shared<detail::Storage>(PoolAllocator<detail::Storage>(),
                                                       size * byte_size(dtype));
  return TensorAccess::make({shape, dtype, size, std::move(storage), nullptr});
}

Tensor empty_like(const Tensor& x) { return empty(x.shape(), x.dtype()); }

Tensor borrowed_tensor(const Shape& shape, DType dtype, const void* values) {
  auto storage = std::allocate_shared<detail::Storage>(PoolAllocator<detail::Storage>(), values,
                                                       shape.size() * byte_size(dtype));
  return TensorAccess::make({shape, dtype, shape.size(), std::move(storage), nullptr});
}

detail::Storage* storage_of(const Tensor& x) { return TensorAccess::state(x).storage.get(); }

void* raw_on(Device* device, const Tensor& x) {
  return x.defined() ? storage_of(x)->read(device) : nullptr;
}

void* raw(const Tensor& x) { return raw_on(current_device(), x); }

void* raw_for_update(const Tensor& x) { return update_on(current_device(), x); }

Tensor alias(const Tensor& x, const Shape& shape) {
  const TensorState& state = TensorAccess::state(x);
  return TensorAccess::make({shape, state.dtype, state.size, state.storage, nullptr});
}

Tensor deferred_transpose(const Tensor& x) {
  raw(x);  // A chain of deferred transposes would be made recursively.
  const Shape shape = transposed(x.shape());
  auto storage = std::allocate_shared<detail::Storage>(PoolAllocator<detail::Storage>(),
                                                       as_matrices(x.dtype(), shape),
                                                       TensorAccess::state(x).storage);
  Tensor result = TensorAccess::make({shape, x.dtype(), x.size(), std::move(storage), nullptr});
  // A kept span is no way to change a parameter in any case, as backward() would not notice either.
  if (storage_of(x)->is_exposed && !x.requires_grad()) raw(result);
  return result;
}

StoredTranspose::StoredTranspose(const Tensor& x) {
  if (x.rank() < 2 || x.size() == 0 || storage_of(x)->is_on_host()) return;
  // Nothing may throw once the loan has begun.
  const Tensor handle = alias(x, transposed(x.shape()));
  TensorAccess::state(handle).storage =
      storage_of(x)->borrow_transposes(as_matrices(x.dtype(), x.shape()));
  if (storage_of(handle) != nullptr) values_ = handle;
}

StoredTranspose::~StoredTranspose() {
  if (values_.defined()) storage_of(values_)->end_loan();
}

bool is_sole_owner(const Tensor& x) {
  return TensorAccess::handle_count(x) == 1 && TensorAccess::state(x).storage.use_count() == 1;
}

Tensor overwritable(const Tensor& gradient) {
  if (!is_sole_owner(gradient)) return empty_like(gradient);
  storage_of(gradient)->write(current_device());
  return gradient;
}

Tensor::~Tensor() = default;
Tensor::Tensor(const Tensor& other) noexcept = default;
Tensor& Tensor::operator=(const Tensor& other) noexcept = default;
Tensor& Tensor::operator=(Tensor&& other) noexcept = default;

const Shape& Tensor::shape() const { return TensorAccess::state(*this).shape; }
DType Tensor::dtype() const { return TensorAccess::state(*this).dtype; }
std::int64_t Tensor::size() const { return TensorAccess::state(*this).size; }

const void* Tensor::read(DType expected) const {
  require(dtype() == expected, "values: the tensor holds ", dtype(), ", not ", expected);
  return raw_on(nullptr, *this);
}

void* Tensor::write(DType expected) {
  read(expected);
  storage_of(*this)->is_exposed = true;
  return update_on(nullptr, *this);
}

void Tensor::assign(const Tensor& source) {
  const OpScope scope("assign");
  require(shape() == source.shape(), "assign: shape ", source.shape(), " does not match ", shape());
  backend().convert(source.dtype(), dtype(), size(), raw(source), raw_for_update(*this));
}

double Tensor::item() const {
  require(size() == 1, "item: the tensor has shape ", shape(), ", not one element");
  return element(*this, 0);
}

double Tensor::at(std::initializer_list<std::int64_t> index) const {
  const Shape position(index);
  require(position.rank() == rank(), "at: index ", position, " does not fit shape ", shape());
  Index offset = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    require(position[axis] >= 0 && position[axis] < shape()[axis], "at: index ", position,
            " is outside shape ", shape());
    offset = offset * shape()[axis] + position[axis];
  }
  return element(*this, offset);
}

std::vector<double> Tensor::to_vector() const {
  std::vector<double> result(size());
  host_backend().convert(dtype(), DType::f64, size(), raw_on(nullptr, *this), result.data());
  return result;
}

Tensor Tensor::detach() const { return alias(*this, shape()); }

Tensor Tensor::clone() const {
  const OpScope scope("clone");
  Tensor result = empty_like(*this);
  result.assign(*this);
  return result;
}

}  // namespace polyad
