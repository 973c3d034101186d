# The target attnscope::attnscope: the static library, which cargo builds, and its header.
#
#   add_subdirectory(path/to/attnscope/kernel/c attnscope)
#   target_link_libraries(firmware PRIVATE attnscope::attnscope)

cmake_minimum_required(VERSION 3.18)
project(attnscope LANGUAGES C)

set(ATTNSCOPE_RUST_TARGET "" CACHE STRING
    "The Rust target, such as thumbv7em-none-eabihf. Empty means this computer.")
set(ATTNSCOPE_OPT_LEVEL 3 CACHE STRING "3 for speed, or s for size")
option(ATTNSCOPE_HELIUM "Use Helium, on a Cortex-M55 or M85" OFF)
set(ATTNSCOPE_CARGO_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

find_program(ATTNSCOPE_CARGO cargo HINTS ENV CARGO_HOME "$ENV{HOME}/.cargo" PATH_SUFFIXES bin
             NO_CMAKE_FIND_ROOT_PATH REQUIRED)
if(CMAKE_CROSSCOMPILING AND NOT ATTNSCOPE_RUST_TARGET)
  message(FATAL_ERROR "Set ATTNSCOPE_RUST_TARGET to match your -mcpu and -mfloat-abi, for example "
                      "thumbv7em-none-eabihf. attnscope's docs/linking.md has the table.")
endif()

set(flags --release --locked --target-dir "${ATTNSCOPE_CARGO_DIR}")
if(ATTNSCOPE_RUST_TARGET)
  list(APPEND flags --target ${ATTNSCOPE_RUST_TARGET})
endif()
if(ATTNSCOPE_HELIUM)
  list(APPEND flags --features helium)
endif()
if(MSVC)
  set(name attnscope_c.lib)
else()
  set(name libattnscope_c.a)
endif()
get_filename_component(library "${ATTNSCOPE_CARGO_DIR}/${ATTNSCOPE_RUST_TARGET}/release/${name}" ABSOLUTE)

# Cargo knows best what is out of date, so it runs at every build.
add_custom_target(attnscope_cargo
  COMMAND "${CMAKE_COMMAND}" -E env
          CARGO_PROFILE_RELEASE_OPT_LEVEL=${ATTNSCOPE_OPT_LEVEL} CARGO_PROFILE_RELEASE_LTO=true
          CARGO_PROFILE_RELEASE_CODEGEN_UNITS=1 CARGO_PROFILE_RELEASE_PANIC=abort
          "${ATTNSCOPE_CARGO}" build ${flags}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  BYPRODUCTS "${library}"
  USES_TERMINAL VERBATIM)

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

# On a PC the library comes with Rust's standard library, which refers to these.
if(WIN32)
  target_link_libraries(attnscope::attnscope INTERFACE ntdll userenv ws2_32)
elseif(UNIX AND NOT ATTNSCOPE_RUST_TARGET MATCHES "-none")
  target_link_libraries(attnscope::attnscope INTERFACE pthread m ${CMAKE_DL_LIBS})
endif()
