# Builds librbir, the C library (docs/c-library.md). `pip install` does not need it.
cmake_minimum_required(VERSION 3.21)
project(rbir VERSION 0.1.0 LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
option(RBIR_BUILD_TESTS "Build the example, the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
add_compile_options(-Wall -Wextra -Wpedantic)

# The active virtual environment is found first. -DPython_EXECUTABLE=... names another.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Embed)
find_package(Threads REQUIRED)

add_library(rbir SHARED capi/src/rbir.c capi/src/runtime.c)
add_library(rbir::rbir ALIAS rbir)
target_include_directories(rbir PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/capi/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(rbir PRIVATE RBIR_DEFAULT_PYTHON="${Python_EXECUTABLE}")
target_link_libraries(rbir PRIVATE Python::Python Threads::Threads ${CMAKE_DL_LIBS})
# Python cannot be unloaded, so dlclose must leave the library in place.
target_link_options(rbir PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
set_target_properties(rbir PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  C_VISIBILITY_PRESET hidden
  INSTALL_RPATH_USE_LINK_PATH ON
  PUBLIC_HEADER capi/include/rbir.h)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rbir)
write_basic_package_version_file(rbirConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS rbir EXPORT rbir)
install(EXPORT rbir NAMESPACE rbir:: FILE rbirConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/rbirConfigVersion.cmake DESTINATION ${package_folder})

if(RBIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(capi/examples)
  add_subdirectory(capi/tests)
  add_executable(rbir_timing bench/service/timing.c)
  target_link_libraries(rbir_timing PRIVATE rbir::rbir)
endif()
