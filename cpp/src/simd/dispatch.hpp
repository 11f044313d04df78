// Run-time choice among the builds of a file of hot loops.
//
// `simd/<name>_loops.cpp` is compiled once per instruction set. It keeps everything in an
// anonymous namespace, has no dynamic initializer, and exports one table of function pointers:
//
//     extern "C" const Table LOOFIT_TABLE = {...};
//
// Only pointers and plain structs cross that table, since Eigen's types differ between builds.
#pragma once

namespace loofit::simd {

enum class InstructionSet { baseline, avx2, avx512 };

InstructionSet active_instruction_set();

}  // namespace loofit::simd

// Lanes stay in registers only if every Eigen expression is inlined. Under a sanitizer that would
// take minutes to compile.
#if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define LOOFIT_FLATTEN __attribute__((flatten, noinline))
#else
#define LOOFIT_FLATTEN
#endif

/// Defines `const Table& name()`, the table of `simd/<name>.cpp` for this processor.
#ifdef LOOFIT_WIDE_VARIANTS
#define LOOFIT_DISPATCH(Table, name)                                                             \
  extern "C" const Table loofit_##name##_baseline, loofit_##name##_avx2, loofit_##name##_avx512; \
  inline const Table& name() {                                                                   \
    using ::loofit::simd::InstructionSet;                                                        \
    static const InstructionSet set = ::loofit::simd::active_instruction_set();                  \
    if (set == InstructionSet::avx512) return loofit_##name##_avx512;                            \
    return set == InstructionSet::avx2 ? loofit_##name##_avx2 : loofit_##name##_baseline;        \
  }
#else
#define LOOFIT_DISPATCH(Table, name)               \
  extern "C" const Table loofit_##name##_baseline; \
  inline const Table& name() { return loofit_##name##_baseline; }
#endif
