# A script that builds libattnscope.a: one object, which defines attnscope_* and nothing else.
#
# Cargo's own archive also holds Rust's memcpy, sinf and soft float. Those would replace the
# firmware's, so the library is linked with the ones that it needs, and they are then made local.
#
#   cmake -DCARGO=... -DCARGO_DIR=... -DAR=... -DLIBRARY=... -DLEVEL=3
#         [-DRUST_TARGET=... -DFEATURES=... -DCPU=...] -P archive.cmake

cmake_minimum_required(VERSION 3.18)
get_filename_component(crate "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${crate}" RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "attnscope: ${ARGV0} failed (${status})")
  endif()
endfunction()

# Sets `built` to cargo's archive.
function(build)
  set(ENV{CARGO_PROFILE_RELEASE_OPT_LEVEL} ${LEVEL})
  set(ENV{CARGO_PROFILE_RELEASE_LTO} true)
  set(ENV{CARGO_PROFILE_RELEASE_CODEGEN_UNITS} 1)
  set(ENV{CARGO_PROFILE_RELEASE_PANIC} abort)
  if(CPU)
    set(ENV{RUSTFLAGS} "$ENV{RUSTFLAGS} -C target-cpu=${CPU}")
  endif()
  if(RUST_TARGET)
    set(target --target ${RUST_TARGET})
  endif()
  run("${CARGO}" build --release --locked --target-dir "${CARGO_DIR}" ${target} --features=${FEATURES})
  if(LIBRARY MATCHES "\\.lib$")
    set(built "${CARGO_DIR}/${RUST_TARGET}/release/attnscope_c.lib" PARENT_SCOPE)
  else()
    set(built "${CARGO_DIR}/${RUST_TARGET}/release/libattnscope_c.a" PARENT_SCOPE)
  endif()
endfunction()

# Sets `triple` to the target's name, and `lld` and `objcopy` to the tools that come with Rust.
function(ask_rustc)
  get_filename_component(bin "${CARGO}" DIRECTORY)
  find_program(rustc rustc HINTS "${bin}" REQUIRED)
  execute_process(COMMAND "${rustc}" --print sysroot --print host-tuple WORKING_DIRECTORY "${crate}"
                  OUTPUT_VARIABLE lines)
  string(REGEX MATCH "([^\r\n]+)[\r\n]+([^\r\n]+)" lines "${lines}")
  set(tools "${CMAKE_MATCH_1}/lib/rustlib/${CMAKE_MATCH_2}/bin")
  # The tools load Rust's own LLVM, which only rustc finds by itself.
  set(ENV{LD_LIBRARY_PATH} "${CMAKE_MATCH_1}/lib:$ENV{LD_LIBRARY_PATH}")
  set(ENV{DYLD_FALLBACK_LIBRARY_PATH} "${CMAKE_MATCH_1}/lib")
  set(triple "${CMAKE_MATCH_2}" PARENT_SCOPE)
  if(RUST_TARGET)
    set(triple "${RUST_TARGET}" PARENT_SCOPE)
  endif()
  find_program(lld NAMES rust-lld ld.lld HINTS "${tools}")
  find_program(objcopy NAMES rust-objcopy llvm-objcopy HINTS "${tools}")
endfunction()

function(hide_all_but_the_interface)
  file(READ "${crate}/include/attnscope.h" header)
  string(REGEX MATCHALL "\n(attnscope_status |const char \\*)attnscope_[a-z0-9_]+" wanted "${header}")
  list(TRANSFORM wanted REPLACE ".*[ *]" "--undefined=")
  # This list names every operator, and so keeps them.
  list(APPEND wanted --undefined=attnscope_all_operators)

  # Older GNU linkers refuse the names of newer RISC-V extensions. The ELF header has the ABI.
  set(dropped .llvmbc .llvmcmd .comment .riscv.attributes)
  if(triple MATCHES "-none")
    # Nothing unwinds. And GNU ld warns of an executable stack if only some objects have this note.
    list(APPEND dropped .ARM.exidx* .ARM.extab* .eh_frame .note.GNU-stack)
  endif()
  list(TRANSFORM dropped PREPEND --remove-section=)

  set(work "${LIBRARY}.work")
  file(REMOVE_RECURSE "${work}")
  file(MAKE_DIRECTORY "${work}")
  # With --unique, each function and constant keeps a section that the firmware's linker can drop.
  run("${lld}" -flavor gnu --relocatable --gc-sections --unique --force-group-allocation
      ${wanted} "${built}" -o "${work}/attnscope.o")
  run("${objcopy}" --wildcard --keep-global-symbol=attnscope_* --discard-locals --strip-debug
      ${dropped} "${work}/attnscope.o")
  run("${AR}" -rcs "${work}/libattnscope.a" "${work}/attnscope.o")
  run("${CMAKE_COMMAND}" -E copy_if_different "${work}/libattnscope.a" "${LIBRARY}")
  file(REMOVE_RECURSE "${work}")
endfunction()

build()
ask_rustc()
# Apple's and Microsoft's formats are not ELF, and are not firmware either.
if(triple MATCHES "-apple-|-windows-|^wasm")
  run("${CMAKE_COMMAND}" -E copy_if_different "${built}" "${LIBRARY}")
elseif(lld AND objcopy)
  hide_all_but_the_interface()
else()
  message(FATAL_ERROR "This Rust has no rust-lld or no rust-objcopy, so the archive's memcpy and maths would "
                      "replace yours. Install Rust with rustup, or put ld.lld and llvm-objcopy on the PATH.")
endif()
