# On this computer:       cmake -B build && cmake --build build && build/attention
# For a Cortex-M4F:       cmake -B build-m4 --toolchain cortex-m4/toolchain.cmake && cmake --build build-m4
#                         qemu-system-arm -M mps2-an386 -nographic -semihosting -kernel build-m4/attention

cmake_minimum_required(VERSION 3.21)
project(attnscope_example LANGUAGES C)

add_subdirectory(.. attnscope)

add_executable(attention attention.c ${STARTUP})
target_link_libraries(attention PRIVATE attnscope::attnscope)
if(NOT MSVC)
  target_link_libraries(attention PRIVATE m)
endif()
