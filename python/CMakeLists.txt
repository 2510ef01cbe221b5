find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
striate_require(Python_FOUND "Python 3.11 or newer, with its headers" python3-dev)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Debian and Ubuntu have only DLPack 0.6, which lacks versioned tensors. Its makers publish the
# current header in this package, which is not imported, since that would load its library.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "from importlib.metadata import distribution
print(distribution('apache-tvm-ffi').locate_file('tvm_ffi/include'))"
  OUTPUT_VARIABLE dlpack_include_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${dlpack_include_dir}/dlpack/dlpack.h")
  message(FATAL_ERROR "striate's Python module needs the header of DLPack 1:\n"
                      "  ${Python_EXECUTABLE} -m pip install apache-tvm-ffi")
endif()

execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
  OUTPUT_VARIABLE numpy_include_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS bindings/*.cpp)
# A domain of its own keeps this module's exception translator and settings from other extensions.
nanobind_add_module(_core FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN striate
                    ${bindings})
target_include_directories(_core PRIVATE .)
target_include_directories(_core SYSTEM PRIVATE ${dlpack_include_dir})
file(GLOB numpy_users CONFIGURE_DEPENDS bindings/accelerate/*.cpp)
# Each call in an accelerated script passes through several of these, so they are optimised together.
set_source_files_properties(
  ${numpy_users} PROPERTIES COMPILE_OPTIONS "-isystem${numpy_include_dir};-flto;-fno-plt")
target_compile_definitions(_core PRIVATE STRIATE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE striate_options $<LINK_LIBRARY:WHOLE_ARCHIVE,striate>)
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                  LINKER:-Bsymbolic LINKER:-soname,$<TARGET_FILE_NAME:_core>)

# A small operation passes through all of these. Optimising everything together would gain no more,
# and make each link take minutes.
set(hot_bindings arguments array/array_object array/elements array/indexing array/operands
                 array/operators array/selectors)
set(hot_sources
    backends/cpu/executable core/constant core/layout core/overlap core/promotion device/pool
    device/uses fusion/single fusion/tape ops/indexing/basic_indexing ops/products/products
    ops/recording/elements ops/recording/elementwise ops/recording/record ops/recording/result
    runtime/devices/device_state runtime/memory/array runtime/memory/storage
    runtime/queue/queue_state runtime/queue/recording runtime/queue/scopes
    runtime/small_steps/immediate)
list(TRANSFORM hot_bindings REPLACE ".+" "bindings/\\0.cpp")
list(TRANSFORM hot_sources REPLACE ".+" "../src/\\0.cpp")
set_source_files_properties(${hot_bindings} ${hot_sources} TARGET_DIRECTORY _core striate
                            PROPERTIES COMPILE_OPTIONS -flto)
target_link_options(striate INTERFACE $<BUILD_INTERFACE:-flto=auto>)

file(GENERATE OUTPUT striateConfig.cmake INPUT striateConfig.cmake.in)

install(TARGETS _core LIBRARY DESTINATION striate COMPONENT python)
install(DIRECTORY ../include DESTINATION striate COMPONENT python)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/striateConfig.cmake ${version_file}
        DESTINATION striate/cmake COMPONENT python)
