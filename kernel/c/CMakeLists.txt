# The target attnscope::attnscope: the static library, which cargo builds, and its header.
#
#   add_subdirectory(path/to/attnscope/kernel/c attnscope)
#   target_link_libraries(firmware PRIVATE attnscope::attnscope)

cmake_minimum_required(VERSION 3.18)
project(attnscope LANGUAGES C)
include(cmake/choose.cmake)

set(ATTNSCOPE_RUST_TARGET "" CACHE STRING
    "The Rust target, such as thumbv7em-none-eabihf. Empty means the one that suits the compiler's flags.")
set(ATTNSCOPE_OPT_LEVEL 3 CACHE STRING "3 for speed, or s for size")
set(ATTNSCOPE_CARGO_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

find_program(ATTNSCOPE_CARGO cargo HINTS ENV CARGO_HOME "$ENV{HOME}/.cargo" PATH_SUFFIXES bin
             NO_CMAKE_FIND_ROOT_PATH REQUIRED)

if(MSVC)
  set(library "${CMAKE_CURRENT_BINARY_DIR}/attnscope.lib")
else()
  set(library "${CMAKE_CURRENT_BINARY_DIR}/libattnscope.a")
endif()

# Cargo knows best what is out of date, so it runs at every build.
add_custom_target(attnscope_cargo
  COMMAND "${CMAKE_COMMAND}" "-DCARGO=${ATTNSCOPE_CARGO}" "-DCARGO_DIR=${ATTNSCOPE_CARGO_DIR}"
          "-DAR=${CMAKE_AR}" "-DLIBRARY=${library}" "-DLEVEL=${ATTNSCOPE_OPT_LEVEL}"
          "$<TARGET_PROPERTY:attnscope_cargo,ATTNSCOPE_CHOICE>" -P cmake/archive.cmake
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  BYPRODUCTS "${library}"
  COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)

add_library(attnscope::attnscope STATIC IMPORTED GLOBAL)
add_dependencies(attnscope::attnscope attnscope_cargo)
set_target_properties(attnscope::attnscope PROPERTIES
  IMPORTED_LOCATION "${library}"
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/include")

# The library is one object with a section for each function, so the linker drops the unused ones.
if(APPLE)
  target_link_options(attnscope::attnscope INTERFACE LINKER:-dead_strip)
elseif(NOT MSVC)
  target_link_options(attnscope::attnscope INTERFACE LINKER:--gc-sections)
endif()

# Sets `target`, `features` and `cpu` to an archive's row of cores.txt.
function(attnscope_describe_core core)
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cmake/cores.txt" rows REGEX "^[a-z]")
  if(NOT ";${rows}" MATCHES ";${core} +([^ ;]+) *([^ ;]*) *([^ ;]*)")
    list(TRANSFORM rows REPLACE " .*" "")
    list(JOIN rows ", " names)
    message(FATAL_ERROR "attnscope has no archive called '${core}'. Choose from ${names}.")
  endif()
  set(target "${CMAKE_MATCH_1}" PARENT_SCOPE)
  set(features "${CMAKE_MATCH_2}" PARENT_SCOPE)
  set(cpu "${CMAKE_MATCH_3}" PARENT_SCOPE)
endfunction()

function(attnscope_choose_target)
  # A setting may be a plain variable of the folder that added this one.
  foreach(name ATTNSCOPE_CORE ATTNSCOPE_RUST_TARGET)
    get_directory_property(${name} DIRECTORY "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DEFINITION ${name})
  endforeach()
  foreach(name target features cpu)
    set(${name} "")
  endforeach()

  if(ATTNSCOPE_RUST_TARGET)
    set(choice "${ATTNSCOPE_RUST_TARGET}, from ATTNSCOPE_RUST_TARGET")
    # A target's name does not say whether its core has an FPU or Helium, but the flags do.
    attnscope_find_cores(core)
    if(core MATCHES "^[^;]+$")
      attnscope_describe_core(${core})
    endif()
    if(NOT target STREQUAL ATTNSCOPE_RUST_TARGET)
      set(features "")
      set(cpu "")
    endif()
    set(target "${ATTNSCOPE_RUST_TARGET}")
  else()
    attnscope_choose_core(core)
    if(core)
      attnscope_describe_core(${core})
      set(choice "${core} (${target})")
    elseif(CMAKE_CROSSCOMPILING)
      message(FATAL_ERROR "attnscope knows no archive for this compiler and its flags, which should have "
                          "-mcpu and -mfloat-abi, or -march and -mabi. Add them, or set ATTNSCOPE_CORE or "
                          "ATTNSCOPE_RUST_TARGET. attnscope's kernel/c/prebuilt/README.md has the table.")
    else()
      set(choice "this computer")
    endif()
  endif()
  if(features)
    string(APPEND choice ", with ${features}")
  endif()
  message(STATUS "attnscope: building for ${choice}")
  set_property(TARGET attnscope_cargo PROPERTY ATTNSCOPE_CHOICE
               -DRUST_TARGET=${target} -DFEATURES=${features} -DCPU=${cpu})

  # On a PC the library comes with Rust's standard library, which refers to these.
  if(WIN32)
    set_property(TARGET attnscope::attnscope PROPERTY INTERFACE_LINK_LIBRARIES ntdll userenv ws2_32)
  elseif(UNIX AND NOT target MATCHES "-none")
    set_property(TARGET attnscope::attnscope PROPERTY INTERFACE_LINK_LIBRARIES pthread m ${CMAKE_DL_LIBS})
  endif()
endfunction()

attnscope_when_configured(attnscope_choose_target)
