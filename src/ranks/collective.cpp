// Every collective call opens with a roll call, in which each rank tells all the others which call
// it is making. A rank that has failed answers the next roll call with its failure instead. All
// ranks thus learn of it at the same point, before any data is sent, and none is left waiting. The
// roll call also reveals ranks that are making different calls.
#include "ranks/collective.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>
#include <typeinfo>

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

using detail::Link;
using detail::link_of;

enum Purpose : std::int64_t {
  to_finish,
  to_sum,
  to_count,
  to_measure,
  to_exchange,
  with_bad_input,
  with_no_memory,
  with_failure,
};

constexpr std::size_t longest_message = 1 << 16;

// Marks a failure that all ranks have been told of.
struct Announced {};
template <class Base>
struct AnnouncedAs final : Base, Announced {
  using Base::Base;
};

template <class T>
std::span<char> bytes_in(std::span<T> values) {
  return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

std::string_view view_of(std::span<char> bytes) { return {bytes.data(), bytes.size()}; }

// Exchanges parcels_for(other) with every other rank.
template <class ParcelsFor>
void deliver(Link& link, const ParcelsFor& parcels_for, bool may_be_late = false) {
  if (link.is_broken) throw Error("the connection to the other ranks has failed");
  for (int other = 0; other < std::ssize(link.parcels); ++other) {
    link.parcels[other] = other == link.rank ? Parcels() : parcels_for(other);
    link.bytes_sent += std::ssize(link.parcels[other].out);
  }
  link.is_broken = true;  // It stays broken if the delivery throws.
  link.deliver(may_be_late);
  link.is_broken = false;
}

bool has_failed(const RollCall& call) { return call.purpose >= with_bad_input; }

// The ranks exchange reports, and all throw the failure of the first rank that has one. A report is
// the machine's name, a line break, and the message.
[[noreturn]] void throw_first_failure(Link& link, std::string_view own_report) {
  std::vector<std::string> reports;
  for (const RollCall& call : link.calls)
    reports.emplace_back(has_failed(call) ? call.value : 0, 0);
  reports[link.rank] = own_report;
  deliver(link, [&](int other) { return Parcels{own_report, reports[other]}; });

  const auto message_of = [](std::string_view report) {
    return report.substr(report.find('\n') + 1);
  };
  const auto culprit = std::ranges::find_if(link.calls, has_failed);
  const std::string_view report = reports[culprit - link.calls.begin()];
  std::string message(message_of(report));
  if (std::ranges::count(reports, message, message_of) < std::ssize(reports)) {
    message = join_text("rank ", culprit - link.calls.begin(), " on ",
                        report.substr(0, report.find('\n')), ": ", message);
  }
  if (culprit->purpose == with_no_memory) throw AnnouncedAs<std::bad_alloc>();
  if (culprit->purpose == with_bad_input) throw AnnouncedAs<InputError>(message);
  throw AnnouncedAs<Error>(message);
}

[[noreturn]] void throw_out_of_step() {
  throw AnnouncedAs<Error>(
      "the ranks have fallen out of step; give all of them the same build, input and options");
}

// Leaves each rank's answer in link.calls.
void roll_call(Link& link, RollCall own, std::string_view report = {}) {
  const Stage stage("wait for other ranks");
  link.calls[link.rank] = own;
  const auto call_of = [&](int rank) { return bytes_in(std::span(&link.calls[rank], 1)); };
  deliver(
      link,
      [&](int other) {
        return Parcels{view_of(call_of(link.rank)), call_of(other)};
      },
      true);
  if (std::ranges::any_of(link.calls, has_failed)) throw_first_failure(link, report);
  for (const RollCall& call : link.calls) {
    if (call.purpose != own.purpose) throw_out_of_step();
  }
}

void agree_on(Link& link, RollCall own) {
  roll_call(link, own);
  for (const RollCall& call : link.calls) {
    if (call.value != own.value) throw_out_of_step();
  }
}

void announce(Link& link, Purpose failure, std::string_view message) {
  char machine[256] = "";
  gethostname(machine, sizeof machine - 1);
  const std::string report = join_text(&machine[0], '\n', message.substr(0, longest_message));
  roll_call(link, {failure, std::ssize(report)}, report);
}

// A reduce-scatter and then an all-gather: each rank adds up one piece of the values, and sends the
// sums to the others. Each sum is computed only once, so all ranks get the same bits.
// MPI_Allreduce does not promise that.
template <class T>
void sum_in_pieces(const Ranks& ranks, std::span<T> values) {
  if (ranks.size() == 1) return;
  const Stage stage("sum over ranks");
  Link& link = link_of(ranks);
  const auto piece = [&](std::size_t rank) {
    const std::size_t first = rank * values.size() / ranks.size();
    return values.subspan(first, (rank + 1) * values.size() / ranks.size() - first);
  };
  const std::span<T> own = piece(link.rank);
  const Buffer received(own.size_bytes() * ranks.size());
  const auto terms = [&](int rank) {
    return std::span(received.as<T>() + rank * own.size(), own.size());
  };
  agree_on(link, {to_sum, static_cast<std::int64_t>(values.size_bytes())});
  deliver(link, [&](int other) {
    return Parcels{view_of(bytes_in(piece(other))), bytes_in(terms(other))};
  });
  for (int other = 0; other < ranks.size(); ++other) {
    if (other == link.rank) continue;
    const T* const term = terms(other).data();
    T* const total = own.data();
#pragma omp simd
    for (std::size_t i = 0; i < own.size(); ++i) total[i] += term[i];
  }
  deliver(link, [&](int other) { return Parcels{view_of(bytes_in(own)), bytes_in(piece(other))}; });
}

}  // namespace

Ranks::Ranks(std::shared_ptr<Link> link)
    : link_(std::move(link)), rank_(link_->rank), size_(static_cast<int>(link_->calls.size())) {}

std::int64_t Ranks::bytes_sent() const { return link_ ? link_->bytes_sent : 0; }

bool Ranks::connected() const { return !link_ || !link_->is_broken; }

Link& detail::link_of(const Ranks& several) { return *several.link_; }

void Ranks::together(const std::function<void()>& body) const {
  if (size_ == 1) {
    body();
    return;
  }
  Link& link = *link_;
  try {
    body();
  } catch (const Announced&) {
    throw;
  } catch (const InputError& error) {
    announce(link, with_bad_input, error.what());
  } catch (const std::bad_alloc& error) {
    // A subclass such as DeviceFull has a message, which the other ranks should get too.
    const bool is_plain = typeid(error) == typeid(std::bad_alloc);
    announce(link, is_plain ? with_no_memory : with_failure, error.what());
  } catch (const std::exception& error) {
    if (link.is_broken) throw;
    announce(link, with_failure, error.what());
  } catch (...) {
    announce(link, with_failure, "a callback threw an exception");
  }
  roll_call(link, {to_finish});
}

void sum_over(const Ranks& ranks, std::span<float> values) { sum_in_pieces(ranks, values); }
void sum_over(const Ranks& ranks, std::span<double> values) { sum_in_pieces(ranks, values); }

std::int64_t Ranks::sum(std::int64_t count) const {
  if (size_ == 1) return count;
  roll_call(*link_, {to_count, count});
  std::int64_t total = 0;
  for (const RollCall& call : link_->calls) total += call.value;
  return total;
}

std::vector<std::string> Ranks::gather(std::string_view bytes) const {
  return concatenated(*this, std::vector{std::string(bytes)});
}

std::vector<Packet> gather(const Ranks& ranks, const Packet& own) {
  if (ranks.size() == 1) return {own};
  roll_call(link_of(ranks), {to_measure, std::ssize(own.bytes())});
  std::vector<std::string> received(ranks.size());
  std::vector<Parcels> parcels;
  for (int other = 0; other < ranks.size(); ++other) {
    received[other].resize(link_of(ranks).calls[other].value);
    parcels.push_back({own.bytes(), received[other]});
  }
  exchange(ranks, parcels, 0);
  received[ranks.rank()] = own.bytes();
  std::vector<Packet> packets;
  for (std::string& bytes : received) packets.emplace_back(std::move(bytes));
  return packets;
}

void exchange(const Ranks& ranks, std::span<const Parcels> parcels, std::int64_t layout) {
  if (ranks.size() == 1) return;
  const Stage stage("exchange with ranks");
  agree_on(link_of(ranks), {to_exchange, layout});
  deliver(link_of(ranks), [&](int other) { return parcels[other]; });
}

void Ranks::require_same(std::string_view what, std::string_view text) const {
  const std::vector<std::string> texts = gather(text);
  for (std::size_t other = 1; other < texts.size(); ++other) {
    require(texts[other] == texts[0], what, " differs between ranks: ", texts[0],
            " on rank 0, but ", texts[other], " on rank ", other);
  }
}

std::uint64_t digest(std::string_view bytes, std::uint64_t hash) {
  const auto add = [&hash](std::uint64_t word) {
    hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29);
  };
  add(bytes.size());
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    add(word);
  }
  for (const char byte : bytes) add(static_cast<unsigned char>(byte));
  return hash;
}

Partition Partition::even(const Ranks& ranks, std::int64_t total) {
  Partition partition;
  partition.ranks_ = ranks;
  partition.starts_.clear();
  for (std::int64_t rank = 0; rank <= ranks.size(); ++rank) {
    partition.starts_.push_back(total / ranks.size() * rank + std::min(rank, total % ranks.size()));
  }
  return partition;
}

Partition Partition::held(const Ranks& ranks, std::int64_t count) {
  Partition partition;
  partition.ranks_ = ranks;
  partition.starts_ = {0};
  for (const std::int64_t each : concatenated(ranks, std::vector{count})) {
    partition.starts_.push_back(partition.starts_.back() + each);
  }
  return partition;
}

int Partition::owner(std::int64_t item) const {
  return static_cast<int>(std::ranges::upper_bound(starts_, item) - starts_.begin() - 1);
}

}  // namespace polyad
