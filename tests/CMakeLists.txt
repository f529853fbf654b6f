pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# Linking the tests with LTO would only make the build slower.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
include_directories(.)
# Criterion's macros define functions without prototypes.
add_compile_options(-Wno-missing-prototypes)

add_executable(unit-tests
    unit/heap_test.c unit/index_test.c unit/ring_test.c unit/shelf_test.c unit/tree_test.c)
target_link_libraries(unit-tests PRIVATE hotshelf_shm PkgConfig::CRITERION)
