#include "backend/cpu/dispatch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "backend/backend.hpp"
#include "backend/device.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const Backend& cpu_backend());

namespace {

// From the slowest to the fastest.
#define POLYAD_LIST_ISA(isa, unused) Isa::isa,
constexpr std::array all_isas = {Isa::reference, POLYAD_EACH_ISA(POLYAD_LIST_ISA, )};

std::string_view name_of(Isa isa) {
  constexpr std::array names = {"reference", "portable", "avx2", "avx512", "neon"};
  return names.at(static_cast<std::size_t>(isa));
}

bool cpu_runs(Isa isa) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (isa == Isa::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == Isa::avx512) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  }
#endif
  return isa != Isa::avx2 && isa != Isa::avx512;  // Every aarch64 CPU has NEON.
}

Isa find_isa(std::string_view name, std::string_view asker) {
  std::string choices;
  for (const Isa isa : all_isas) {
    if (!cpu_runs(isa)) continue;
    if (name == name_of(isa)) return isa;
    choices += join_text(choices.empty() ? "" : ", ", name_of(isa));
  }
  reject(asker, ": there are no kernels called '", name,
         "' for this CPU in this build. Choose one of: ", choices);
}

Isa default_isa() {
  const char* const wanted = std::getenv("POLYAD_KERNELS");
  if (wanted != nullptr && *wanted != '\0') return find_isa(wanted, "POLYAD_KERNELS");
  return *std::find_if(all_isas.rbegin(), all_isas.rend(), cpu_runs);
}

std::atomic<Isa>& chosen_isa() {
  static std::atomic<Isa> isa = default_isa();
  return isa;
}

}  // namespace

Isa active_isa() { return chosen_isa(); }

std::vector<std::string> available_kernels() {
  std::vector<std::string> names;
  for (const Isa isa : all_isas) {
    if (cpu_runs(isa)) names.emplace_back(name_of(isa));
  }
  return names;
}

std::string_view active_kernels() { return name_of(active_isa()); }

void use_kernels(std::string_view name) { chosen_isa() = find_isa(name, "use_kernels"); }

Backend::Backend() = default;
Backend::~Backend() = default;

const Backend& host_backend() {
  static const Backend plain;
  return POLYAD_FOR_ACTIVE_ISA(cpu_backend(), plain);
}

const Backend& backend() {
  const Device* const device = current_device();
  return device != nullptr ? device->backend() : host_backend();
}

}  // namespace polyad
