#include "capi/boundary.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <new>

#include "core/threads/parallel.hpp"

namespace polyad::capi {
namespace {

// Not a std::string, because a lack of memory must be reportable.
thread_local std::array<char, 1024> last_error{};

polyad_status keep(polyad_status status, const char* function, const char* message) {
  const int length =
      std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, message);
  if (length >= std::ssize(last_error)) {
    char* end = &last_error.back() - 3;
    while ((*end & 0xC0) == 0x80) --end;  // Never inside a UTF-8 character.
    std::memcpy(end, "...", 4);
  }
  return status;
}

}  // namespace

polyad_status report_failure(const char* function) noexcept {
  try {
    throw;
  } catch (const Cancelled& cancelled) {
    return keep(POLYAD_CANCELLED, function, cancelled.message);
  } catch (const InputError& error) {
    return keep(POLYAD_BAD_INPUT, function, error.what());
  } catch (const std::bad_alloc& error) {
    const bool is_bare = std::strcmp(error.what(), std::bad_alloc().what()) == 0;
    return keep(POLYAD_OUT_OF_MEMORY, function, is_bare ? "out of memory" : error.what());
  } catch (const std::exception& error) {
    return keep(POLYAD_FAILED, function, error.what());
  } catch (...) {
    return keep(POLYAD_FAILED, function, "a callback threw an exception");
  }
}

std::size_t array_length(std::size_t count, std::size_t width, const char* name) {
  constexpr std::size_t longest = PTRDIFF_MAX / sizeof(double);
  std::size_t length = 0;
  require(std::max(count, width) <= longest && !__builtin_mul_overflow(count, width, &length) &&
              length <= longest,
          '`', name, "` cannot have ", count, " by ", width, " elements");
  return length;
}

std::int64_t as_count(std::size_t value, const char* name) {
  require(value <= INT32_MAX, '`', name, "` is ", value, ", which is too many");
  return static_cast<std::int64_t>(value);
}

Shape shape_of(const std::size_t* extents, std::size_t axes, const char* name) {
  require(axes <= Shape::max_rank, '`', name, "` has ", axes, " axes, and the limit is ",
          Shape::max_rank);
  Shape shape;
  std::size_t length = 1;
  for (const std::size_t extent : array(extents, axes, 1, name)) {
    length = array_length(length, extent, name);
    shape.push_back(static_cast<std::int64_t>(extent));
  }
  return shape;
}

Array read_array(const polyad_array* theirs, const char* name) {
  constexpr std::array types{"f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
  const polyad_array numbers = read_struct(theirs, name);
  const std::string_view type = given(numbers.type, "type");
  require(std::ranges::find(types, type) != types.end(), '`', name, "` has the unknown type '",
          type, "'");
  const ElementType element{type[0], type[1] - '0'};
  const Shape shape = shape_of(numbers.shape, numbers.axes, name);
  const std::span bytes =
      array(static_cast<const char*>(numbers.values), shape.size(), element.size, name);
  return {{as_text(bytes)}, element, shape, numbers.column_major != 0};
}

ProgressCallback progress_of(polyad_progress callback, void* context) {
  if (callback == nullptr) return {};
  return [=](const Progress& now) {
    if (callback(context, std::string(now.stage).c_str(), now.done, now.total) != 0)
      throw Cancelled{"the progress callback cancelled it"};
  };
}

std::size_t struct_size(const void* theirs, const char* name) {
  constexpr std::size_t largest = 4096;
  std::size_t size = 0;
  std::memcpy(&size, given(theirs, name), sizeof size);
  require(size >= 2 * sizeof size && size <= largest && size % sizeof size == 0, '`', name,
          "->size` is ", size, "; set it to the size of the struct");
  return size;
}

void read_struct(const void* theirs, void* ours, std::size_t our_size, const char* name) {
  const std::span bytes(static_cast<const char*>(theirs), struct_size(theirs, name));
  const std::size_t known = std::min(bytes.size(), our_size);
  require(std::ranges::all_of(bytes.subspan(known), [](char byte) { return byte == 0; }), '`', name,
          "` sets a field that is newer than this library, version " POLYAD_VERSION);
  std::memcpy(ours, theirs, known);
}

void write_struct(const void* ours, std::size_t our_size, void* theirs, const char* name) {
  const std::size_t size = struct_size(theirs, name);
  std::memset(theirs, 0, size);
  std::memcpy(theirs, ours, std::min(size, our_size));
  std::memcpy(theirs, &size, sizeof size);
}

ModelFile model_file_at(const char* path) { return read_model_file(given(path, "path")); }

ModelFile model_file_in(const void* bytes, std::size_t size) {
  const std::span text = array(static_cast<const char*>(bytes), size, 1, "bytes");
  return parse_model_file({text.data(), text.size()});
}

void save_in(const ModelFile& file, void* bytes, std::size_t capacity, std::size_t* size) {
  const std::string text = serialize_model_file(file);
  *given(size, "size") = text.size();
  if (bytes == nullptr) return;
  require(text.size() <= capacity, "the model needs ", text.size(), " bytes, but the capacity is ",
          capacity);
  std::ranges::copy(text, static_cast<char*>(bytes));
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

std::string as_lines(const std::vector<std::string>& strings) {
  std::string lines;
  for (const std::string& line : strings) lines += line + '\n';
  return lines;
}

std::vector<std::string> strings_of(const char* const* texts, std::size_t count, const char* name) {
  std::vector<std::string> strings;
  for (const char* const text : array(texts, count, 1, name)) {
    require(text != nullptr, '`', name, '[', strings.size(), "]` is NULL");
    strings.emplace_back(text);
  }
  return strings;
}

}  // namespace polyad::capi

const char* polyad_last_error() { return polyad::capi::last_error.data(); }
