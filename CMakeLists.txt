cmake_minimum_required(VERSION 3.24)
project(striate VERSION 0.1.0 LANGUAGES CXX)

option(STRIATE_PYTHON "Build the Python extension" OFF)
option(STRIATE_TESTS "Build the C++ tests" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/llvm.cmake)

# Contraction would round differently from NumPy, and differently on each instruction set.
# Tables of traits are switches with no default, so that a new enumerator cannot be left out.
add_library(striate_options INTERFACE)
target_compile_options(striate_options INTERFACE -Wall -Wextra -Werror=switch -ffp-contract=off)
target_include_directories(striate_options INTERFACE include src)
target_link_libraries(striate_options INTERFACE fmt::fmt)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB block_sources CONFIGURE_DEPENDS src/backends/cpu/blocks/*.cpp)
list(REMOVE_ITEM sources ${block_sources})

add_library(striate STATIC ${sources})
add_library(striate::striate ALIAS striate)
target_compile_features(striate PUBLIC cxx_std_20)
target_include_directories(striate PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                   PRIVATE ${XXHASH_INCLUDE_DIRS} ${OPENCL_INCLUDE_DIR})
target_link_libraries(striate PRIVATE $<BUILD_INTERFACE:striate_options> fmt::fmt PkgConfig::SLEEF
                                      PkgConfig::HIGHWAY ${LLVM_LIBRARIES} Threads::Threads
                                      ${CMAKE_DL_LIBS})
# Only what it uses of LLVM goes into a program or a library, and none of that is exported.
list(FILTER LLVM_LIBRARIES INCLUDE REGEX "LLVM[^/]*$")
list(TRANSFORM LLVM_LIBRARIES REPLACE ".*/" "")
list(JOIN LLVM_LIBRARIES ":" llvm_archives)
target_link_options(striate INTERFACE LINKER:--gc-sections LINKER:--exclude-libs=${llvm_archives})
file(GLOB llvm_sources src/codegen/llvm/*.cpp src/backends/cpu/compiler/loader.cpp)
set_source_files_properties(${llvm_sources} PROPERTIES COMPILE_OPTIONS -isystem${LLVM_INCLUDE_DIR})
# The Python module exports the library to other extensions. Its own calls stay direct.
set_target_properties(striate PROPERTIES CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(striate PRIVATE -fno-semantic-interposition)

set_source_files_properties(src/backends/cpu/routines/sort.cpp src/numerics/random/twister.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

function(striate_add_blocks isa architecture)
  add_library(striate_${isa} OBJECT ${block_sources})
  target_compile_definitions(striate_${isa} PRIVATE STRIATE_ISA=${isa})
  target_compile_options(striate_${isa} PRIVATE $<$<CONFIG:Release>:-O3> -march=${architecture}
                                                -fno-math-errno -fno-trapping-math ${ARGN})
  target_link_libraries(striate_${isa} PRIVATE striate_options PkgConfig::SLEEF)
  target_sources(striate PRIVATE $<TARGET_OBJECTS:striate_${isa}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  striate_add_blocks(neon armv8-a)
else()
  striate_add_blocks(sse2 x86-64)
  striate_add_blocks(avx2 x86-64-v3)
  striate_add_blocks(avx512 x86-64-v4 -mprefer-vector-width=512)
endif()

include(cmake/install.cmake)
if(STRIATE_PYTHON)
  add_subdirectory(python)
endif()
if(STRIATE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
