// Packs values into bytes, to send them to another rank that runs the same build.
#pragma once

#include <cstring>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

#include "polyad/error.hpp"

namespace polyad {

template <class T>
concept PlainBytes = std::is_trivially_copyable_v<T> && !std::ranges::range<T>;

/// Holds plain values, and strings and vectors of any depth. Take them in the order of put().
class Packet {
 public:
  Packet() = default;
  explicit Packet(std::string bytes) : bytes_(std::move(bytes)) {}

  const std::string& bytes() const { return bytes_; }
  bool is_used_up() const { return taken_ == bytes_.size(); }

  template <class... Values>
  Packet& put(const Values&... values) {
    (put_one(values), ...);
    return *this;
  }
  template <class... Values>
  void take(Values&... values) {
    (take_one(values), ...);
  }

 private:
  template <class T>
  void put_one(const T& value) {
    if constexpr (PlainBytes<T>) {
      write(&value, sizeof value);
    } else {
      put_one(value.size());
      if constexpr (PlainBytes<typename T::value_type>) {
        write(value.data(), value.size() * sizeof *value.data());
      } else {
        for (const auto& item : value) put_one(item);
      }
    }
  }

  template <class T>
  void take_one(T& value) {
    if constexpr (PlainBytes<T>) {
      read(&value, sizeof value);
    } else {
      std::size_t count = 0;
      take_one(count);
      value.resize(count);
      if constexpr (PlainBytes<typename T::value_type>) {
        read(value.data(), count * sizeof *value.data());
      } else {
        for (auto& item : value) take_one(item);
      }
    }
  }

  void write(const void* from, std::size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(from), size);
  }
  void read(void* to, std::size_t size) {
    if (size > bytes_.size() - taken_) throw Error("a message from another rank is too short");
    if (size > 0) std::memcpy(to, &bytes_[taken_], size);
    taken_ += size;
  }

  std::string bytes_;
  std::size_t taken_ = 0;
};

}  // namespace polyad
