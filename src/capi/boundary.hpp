// What every function of the C API does at the boundary: it checks pointers and sizes, copes with
// structs of other versions, and turns exceptions into statuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/array.hpp"
#include "polyad/model_file.hpp"
#include "polyad/polyad.h"
#include "polyad/progress.hpp"
#include "polyad/require.hpp"

namespace polyad::capi {

/// Keeps the message of the exception being handled, and gives its status.
polyad_status report_failure(const char* function) noexcept;

template <class Body>
polyad_status guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return POLYAD_OK;
  } catch (...) {
    return report_failure(function);
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  require(pointer != nullptr, '`', name, "` is NULL");
  return pointer;
}

/// Sets the handle to what `make` returns, or to null if that throws.
template <class Handle, class Make>
polyad_status create(const char* function, Handle** model, const Make& make) noexcept {
  return guarded(function, [&] {
    *given(model, "model") = nullptr;
    *model = make();
  });
}

/// count * width. Throws if no array can be that long.
std::size_t array_length(std::size_t count, std::size_t width, const char* name);

/// The caller's array of [count, width] elements, which may be null only if it is empty.
template <class T>
std::span<T> array(T* start, std::size_t count, std::size_t width, const char* name) {
  const std::size_t length = array_length(count, width, name);
  return {length > 0 ? given(start, name) : start, length};
}

/// Throws if it is too large for a count of anything that a model has.
std::int64_t as_count(std::size_t value, const char* name);
/// extents [axes]
Shape shape_of(const std::size_t* extents, std::size_t axes, const char* name);
/// A view of the caller's numbers.
Array read_array(const polyad_array* theirs, const char* name);
/// It throws Cancelled if the callback asks for that. It is empty if the callback is null.
ProgressCallback progress_of(polyad_progress callback, void* context);

/// The `size` field at the start of a caller's struct. Throws if it is not plausible.
std::size_t struct_size(const void* theirs, const char* name);
void read_struct(const void* theirs, void* ours, std::size_t our_size, const char* name);
void write_struct(const void* ours, std::size_t our_size, void* theirs, const char* name);

/// Copies a caller's struct, which may come from another version's header. Fields that it lacks
/// become zero. Throws if it sets a field that this version does not know.
template <class Struct>
Struct read_struct(const Struct* theirs, const char* name) {
  Struct ours{};
  read_struct(theirs, &ours, sizeof ours, name);
  return ours;
}

/// The same, but null gives the defaults.
template <class Struct>
Struct read_options(const Struct* theirs) {
  return theirs == nullptr ? Struct{} : read_struct(theirs, "options");
}

/// Fills the fields that the caller has, except `size`. Those that a newer one adds become zero.
template <class Struct>
void write_struct(const Struct& ours, Struct* theirs, const char* name) {
  write_struct(&ours, sizeof ours, theirs, name);
}

ModelFile model_file_at(const char* path);
ModelFile model_file_in(const void* bytes, std::size_t size);
/// Sets `size` to the file's length, and writes it to `bytes` unless that is null.
void save_in(const ModelFile& file, void* bytes, std::size_t capacity, std::size_t* size);

std::vector<const char*> c_strings(const std::vector<std::string>& strings);
std::string as_lines(const std::vector<std::string>& strings);
/// texts [count]
std::vector<std::string> strings_of(const char* const* texts, std::size_t count, const char* name);

}  // namespace polyad::capi
