# The benchmark's images from C, for a Cortex-M4F. ../images.py builds them.

cmake_minimum_required(VERSION 3.21)
project(attnscope_bench LANGUAGES C)

add_subdirectory(../../../kernel/c attnscope)
link_libraries(attnscope::attnscope)
add_compile_options(-std=c99 -O2 -Wall -Wextra -Werror)
set(CMAKE_EXECUTABLE_SUFFIX_C .elf)

add_executable(speed speed.c ${STARTUP})
target_link_libraries(speed PRIVATE m)
add_executable(stack stack.c ${STARTUP})

# The function is the entry point, so the image holds only what it needs. It cannot be run.
file(CONFIGURE OUTPUT empty.c CONTENT "")
function(weigh name function)
  add_executable(flash-${name} "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
  target_link_options(flash-${name} PRIVATE -nostartfiles LINKER:--entry=attnscope_${function})
endfunction()

weigh(f32 attend_f32)
weigh(f16 attend_f16)
