include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(cmake/variants.cmake)
find_package(Threads REQUIRED)

# What every private source is compiled with. Eigen gets a namespace of its own so that the
# linker cannot merge our copy with that of a caller who uses another version or other flags.
function(loofit_configure target eigen_namespace)
  target_include_directories(${target} PRIVATE
    ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${LOOFIT_EIGEN_DIR})
  target_compile_definitions(${target} PRIVATE Eigen=${eigen_namespace} EIGEN_DONT_PARALLELIZE)
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -fno-math-errno)
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB hot_loops CONFIGURE_DEPENDS src/simd/*_loops.cpp)
list(REMOVE_ITEM sources ${hot_loops})

add_library(loofit STATIC ${sources})
add_library(loofit::loofit ALIAS loofit)
loofit_configure(loofit loofit_eigen)
target_precompile_headers(loofit PRIVATE <Eigen/Core> <functional> <map> <memory> <sstream> <thread>)
set_target_properties(loofit PROPERTIES UNITY_BUILD ${LOOFIT_UNITY} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
target_compile_features(loofit PUBLIC cxx_std_17)
target_link_libraries(loofit PRIVATE Threads::Threads)
target_include_directories(loofit INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
foreach(source IN LISTS hot_loops)
  loofit_add_variants(loofit ${source})
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/loofit)
write_basic_package_version_file(loofitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS loofit EXPORT loofitTargets)
install(EXPORT loofitTargets NAMESPACE loofit:: DESTINATION ${package_dir})
install(DIRECTORY include/loofit TYPE INCLUDE)
install(FILES cmake/loofitConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/loofitConfigVersion.cmake
        DESTINATION ${package_dir})
