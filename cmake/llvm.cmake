# LLVM is linked statically, and its symbols stay hidden: Numba and PoCL bring their own.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config)
striate_require(LLVM_CONFIG "LLVM 19" llvm-19-dev)

function(striate_ask_llvm result)
  execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${LLVM_CONFIG} ${ARGN}
                  OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

striate_ask_llvm(llvm_version --version)
striate_ask_llvm(LLVM_INCLUDE_DIR --includedir)
striate_ask_llvm(LLVM_LIBRARIES --link-static --libfiles nativecodegen passes runtimedyld)
if(llvm_version MATCHES "^19\\." AND LLVM_LIBRARIES AND EXISTS ${LLVM_INCLUDE_DIR}/llvm-c)
  set(llvm_found TRUE)
endif()
striate_require(llvm_found "LLVM 19 with its static libraries" llvm-19-dev)

# LLVM's writer of object files can compress them.
find_library(ZLIB_LIBRARY z)
striate_require(ZLIB_LIBRARY zlib zlib1g-dev)
find_library(ZSTD_LIBRARY zstd)
striate_require(ZSTD_LIBRARY Zstandard libzstd-dev)
list(APPEND LLVM_LIBRARIES ${ZLIB_LIBRARY} ${ZSTD_LIBRARY})
