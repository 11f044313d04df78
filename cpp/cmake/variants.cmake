# Compiles a file of hot loops once per instruction set.
#
# The linker merges inline functions of the same name, so AVX code from a standard header could
# reach a caller on an older processor. Each wide variant is therefore sealed: partly linked, then
# stripped of every global symbol but its function table.

include(CheckCXXCompilerFlag)
set(wide_variants "")
if(LOOFIT_DISPATCH AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_OBJCOPY
   AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  check_cxx_compiler_flag(-march=x86-64-v4 LOOFIT_HAS_ARCH_LEVELS)
  execute_process(COMMAND ${CMAKE_LINKER} --help OUTPUT_VARIABLE linker_help)
  if(LOOFIT_HAS_ARCH_LEVELS AND linker_help MATCHES "--force-group-allocation")
    set(wide_variants avx2 avx512)
  endif()
endif()
set(arch_avx2 x86-64-v3)
set(arch_avx512 x86-64-v4)

function(loofit_add_variants library source)
  get_filename_component(name ${source} NAME_WE)
  foreach(variant baseline ${wide_variants})
    set(target ${name}_${variant})
    set(table loofit_${target})
    add_library(${target} OBJECT ${source})
    loofit_configure(${target} loofit_eigen_${variant})
    target_compile_definitions(${target} PRIVATE LOOFIT_TABLE=${table})
    if(variant STREQUAL "baseline")
      # Where these are the loops that run, inlining makes a sanitizer three times faster.
      if(NOT wide_variants)
        target_compile_options(${target} PRIVATE $<$<CONFIG:Sanitize>:-O1>)
      endif()
      target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
      continue()
    endif()
    # Unoptimized Eigen has dynamic initializers, which would run on any processor. The
    # sanitizers take minutes a file at -O3.
    target_compile_options(${target} PRIVATE $<IF:$<CONFIG:Sanitize>,-Og,-O3>
      -march=${arch_${variant}} -ffp-contract=fast -fno-lto
      $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique -Wno-uninitialized -Wno-maybe-uninitialized>)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    set(sealed ${CMAKE_CURRENT_BINARY_DIR}/${target}_sealed.o)
    add_custom_command(OUTPUT ${sealed}
      COMMAND ${CMAKE_LINKER} -r --force-group-allocation $<TARGET_OBJECTS:${target}> -o ${sealed}
      COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${table} ${sealed}
      DEPENDS ${target} $<TARGET_OBJECTS:${target}> VERBATIM)
    target_sources(${library} PRIVATE ${sealed})
    target_compile_definitions(${library} PRIVATE LOOFIT_WIDE_VARIANTS)
  endforeach()
endfunction()
