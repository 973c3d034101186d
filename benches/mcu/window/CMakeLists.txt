# One window from C, for a Cortex-M4F. ../network.py writes network.h into the build folder.

cmake_minimum_required(VERSION 3.21)
project(attnscope_window LANGUAGES C)

add_subdirectory(../../../kernel/c attnscope)
link_libraries(attnscope::attnscope)
set(CMAKE_EXECUTABLE_SUFFIX_C .elf)

add_compile_options(-std=c99 -O2 -Wall -Wextra -Werror)
include_directories("${CMAKE_CURRENT_BINARY_DIR}")

add_executable(window window.c ${STARTUP})

# The call is the entry point, so this image holds only the code that it needs. It cannot be run.
add_executable(code code.c)
target_link_options(code PRIVATE -nostartfiles LINKER:--entry=call)
