
# find_package(polyad) gives two targets: polyad::polyad is the shared library, and polyad::static
# the static one. `make install` puts its settings above this line.

if(NOT TARGET polyad::polyad)
  # Relative to this file, so that the installation can be moved.
  file(RELATIVE_PATH _polyad_includedir "${_polyad_libdir}" "${_polyad_includedir}")
  get_filename_component(_polyad_libdir "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
  get_filename_component(_polyad_includedir "${_polyad_libdir}/${_polyad_includedir}" ABSOLUTE)
  separate_arguments(_polyad_runtime UNIX_COMMAND "${_polyad_runtime}")

  add_library(polyad::polyad SHARED IMPORTED)
  set_target_properties(polyad::polyad PROPERTIES
    IMPORTED_LOCATION "${_polyad_libdir}/libpolyad.so.${_polyad_version}"
    IMPORTED_SONAME "${_polyad_soname}")
  add_library(polyad::static STATIC IMPORTED)
  set_target_properties(polyad::static PROPERTIES
    IMPORTED_LOCATION "${_polyad_libdir}/libpolyad.a"
    INTERFACE_LINK_LIBRARIES "${_polyad_runtime}")
  set_target_properties(polyad::polyad polyad::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_polyad_includedir}")
  if(CMAKE_CXX_COMPILER_LOADED)
    set_target_properties(polyad::polyad polyad::static PROPERTIES
      INTERFACE_COMPILE_FEATURES cxx_std_20)
  endif()
endif()

foreach(_polyad_name libdir includedir version soname runtime)
  unset(_polyad_${_polyad_name})
endforeach()
