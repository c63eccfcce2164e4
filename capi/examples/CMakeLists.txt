# Also a project of its own, which shows how to use an installed librbir.
cmake_minimum_required(VERSION 3.21)
project(rbir_example C)

if(NOT TARGET rbir::rbir)
  find_package(rbir REQUIRED)
endif()
add_executable(rbir_search search.c)
target_link_libraries(rbir_search PRIVATE rbir::rbir)
