add_executable(test_api test_api.c)
target_link_libraries(test_api PRIVATE rbir::rbir Threads::Threads)
add_test(NAME clear COMMAND "${CMAKE_COMMAND}" -E rm -rf test.rbir)
add_test(NAME api COMMAND test_api test.rbir)
set_tests_properties(clear PROPERTIES FIXTURES_SETUP no_index)
set_tests_properties(api PROPERTIES FIXTURES_REQUIRED no_index)

add_executable(test_dlopen test_dlopen.c)
target_include_directories(test_dlopen PRIVATE ../include)
target_link_libraries(test_dlopen PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME dlopen COMMAND test_dlopen $<TARGET_FILE:rbir>)

add_test(NAME installed COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/installed.py"
                                "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}")
set_tests_properties(api dlopen installed PROPERTIES TIMEOUT 600)
