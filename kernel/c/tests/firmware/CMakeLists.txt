# A project that uses a bundle as its guide says. Its processor's flags reach the compiler in one of
# the ways that SDKs use: WAY is `variable`, `folder`, `target` or `library`.

cmake_minimum_required(VERSION 3.19)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware LANGUAGES C)

add_subdirectory("${BUNDLE}" attnscope)

separate_arguments(flags UNIX_COMMAND "${PROCESSOR}")
separate_arguments(runtime UNIX_COMMAND "${RUNTIME}")
if(WAY STREQUAL variable)
  string(APPEND CMAKE_C_FLAGS " ${PROCESSOR}")
elseif(WAY STREQUAL folder)
  add_compile_options(${flags})
endif()
add_library(sdk INTERFACE)
if(WAY STREQUAL library)
  target_compile_options(sdk INTERFACE "$<$<COMPILE_LANGUAGE:C>:${flags}>")
endif()

foreach(source ../interface.c ../int8.c ../block.c ../network.c "${GUIDE}")
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}" ${STARTUP})
  target_include_directories(${name} PRIVATE "${NETWORKS}")
  target_link_libraries(${name} PRIVATE sdk attnscope::attnscope m)
  target_compile_options(${name} PRIVATE -O1 ${runtime})
  target_link_options(${name} PRIVATE ${flags} ${runtime} LINKER:--fatal-warnings)
  if(WAY STREQUAL target)
    target_compile_options(${name} PRIVATE ${flags})
  endif()
endforeach()
