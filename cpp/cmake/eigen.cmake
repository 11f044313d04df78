# Sets LOOFIT_EIGEN_DIR, the directory that holds Eigen/Core, unless the caller has.
if(SKBUILD)
  # Only the build requirement will do: a system copy would hide its absence.
  find_path(LOOFIT_EIGEN_DIR Eigen/Core REQUIRED NO_CMAKE_SYSTEM_PATH NO_CACHE
            PATH_SUFFIXES eigency/eigen cmeel.prefix/include/eigen3)
elseif(NOT LOOFIT_EIGEN_DIR)
  # No version argument: Eigen 5 rejects a request for 3.4.
  find_package(Eigen3 CONFIG REQUIRED)
  if(Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "loofit needs Eigen 3.4 or later, but found ${Eigen3_VERSION}")
  endif()
  get_target_property(LOOFIT_EIGEN_DIR Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
endif()
