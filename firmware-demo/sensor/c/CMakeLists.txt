cmake_minimum_required(VERSION 3.18)

set(BOARD nucleo CACHE STRING "nucleo, pico or an547")
set(STORE int8 CACHE STRING "f32, f16 or int8")
set(ATTNSCOPE "${CMAKE_CURRENT_SOURCE_DIR}/../../.." CACHE PATH "The attnscope checkout")

if(BOARD STREQUAL nucleo)
  set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
  set(start_up board/cortex.c)
elseif(BOARD STREQUAL pico)
  set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m0plus -mthumb")
elseif(BOARD STREQUAL an547)
  set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard")
  set(start_up board/cortex.c)
else()
  message(FATAL_ERROR "BOARD is ${BOARD}, and must be nucleo, pico or an547")
endif()
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(sensor LANGUAGES C)

add_subdirectory("${ATTNSCOPE}/kernel/c" attnscope)
find_program(ATTNSCOPE_COMMAND attnscope REQUIRED)

# Writes NAME.h from the folder NAME, and again whenever something in that changes.
function(convert name)
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}/../${name}")
  file(GLOB files "${folder}/*")
  add_custom_command(OUTPUT ${name}.h DEPENDS ${files} "${ATTNSCOPE_COMMAND}" VERBATIM
    COMMAND "${ATTNSCOPE_COMMAND}" convert "${folder}/model.onnx" --example "${folder}/example.safetensors"
            --store ${STORE} ${ARGN} -o ${name}.h)
endfunction()
convert(window --samples 9)
convert(stream --stream)

add_executable(sensor main.c window.h stream.h board/${BOARD}.c ${start_up})
target_include_directories(sensor PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(sensor PRIVATE -std=c99 -O2 -Wall -Wextra -Wpedantic)
target_link_directories(sensor PRIVATE board)
target_link_options(sensor PRIVATE -nostartfiles -T${BOARD}.ld)
target_link_libraries(sensor PRIVATE attnscope::attnscope)
