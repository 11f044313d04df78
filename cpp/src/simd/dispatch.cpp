#include "simd/dispatch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "loofit/common.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace simd {
namespace {

constexpr std::array<const char*, 3> kNames = {"baseline", "avx2", "avx512"};

InstructionSet widest_supported() {
#ifdef LOOFIT_WIDE_VARIANTS
  const bool level3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool level4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  if (level3) return level4 ? InstructionSet::avx512 : InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

InstructionSet widest_allowed() {
  const char* text = std::getenv("LOOFIT_INSTRUCTION_SET");
  if (text == nullptr || *text == '\0') return InstructionSet::avx512;
  const auto found = std::find(kNames.begin(), kNames.end(), std::string_view(text));
  require(found != kNames.end(), "LOOFIT_INSTRUCTION_SET must be baseline, avx2 or avx512, got ",
          text);
  return static_cast<InstructionSet>(found - kNames.begin());
}

}  // namespace

InstructionSet active_instruction_set() {
  static const InstructionSet set = std::min(widest_supported(), widest_allowed());
  return set;
}

}  // namespace simd

const char* instruction_set() {
  return simd::kNames.at(static_cast<std::size_t>(simd::active_instruction_set()));
}

}  // namespace loofit
