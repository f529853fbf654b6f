cmake_minimum_required(VERSION 3.25)
project(hotshelf VERSION 0.2.0 LANGUAGES C
    DESCRIPTION "Todos, leaderboards and coupons in shared memory")

option(HOTSHELF_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HOTSHELF_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(HOTSHELF_FUZZ "Build the libFuzzer targets in place of the tests; needs Clang" OFF)
option(HOTSHELF_PROGRAMS "Build the server and the benchmark too, and install" ${PROJECT_IS_TOP_LEVEL})
option(HOTSHELF_PGO "Train an instrumented build, and optimize by its profile; needs gcc" OFF)
option(HOTSHELF_TESTS "Build the tests and the examples" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND
        NOT (HOTSHELF_SANITIZE OR HOTSHELF_SANITIZE_THREADS OR HOTSHELF_FUZZ))
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE HOTSHELF_VERSION_TEXT="${PROJECT_VERSION}")
# Records are read and written in place through byte pointers, which strict aliasing forbids. Table
# rows leave out the fields that are zero.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
    -Wno-missing-field-initializers -fno-strict-aliasing -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Another project's compiler may know warnings that ours does not.
if(PROJECT_IS_TOP_LEVEL)
    add_compile_options(-Werror)
endif()
if(HOTSHELF_FUZZ)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
        message(FATAL_ERROR "HOTSHELF_FUZZ needs -DCMAKE_C_COMPILER=clang")
    endif()
    set(HOTSHELF_SANITIZE ON)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
# A sanitizer's report needs only the line tables of -g1, which compile faster.
if(HOTSHELF_SANITIZE)
    add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
elseif(HOTSHELF_SANITIZE_THREADS)
    # It warns that it cannot follow fences. Those order mappings of which it sees only one side.
    add_compile_options(-O1 -g1 -fsanitize=thread -Wno-tsan)
    add_link_options(-fsanitize=thread)
elseif(CMAKE_BUILD_TYPE STREQUAL Release)
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
    # Otherwise a hot function's speed changes with the size of unrelated code before it.
    add_compile_options(-falign-functions=64)
    # gcc would copy a few hundred bytes by `rep movs`, which takes longer to start than memcpy to end.
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        add_compile_options(-mstringop-strategy=libcall)
    endif()
else()
    add_compile_options(-ffunction-sections -fdata-sections) # for libhotshelf-client to drop
endif()

include(perf/training/pgo.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})

# Each source folder is an object library named after its path, such as engine_wal. It may use only
# the folders that were added before it: tests/layering/check.py reads that order from folders.txt.
# INTERFACE lists the headers of an engine folder that net may include. Each links what those before
# it do, but for an APART one: so a connector's libraries stay out of the other programs.
function(hotshelf_folder)
    cmake_parse_arguments(PARSE_ARGV 0 folder APART "" "SOURCES;INTERFACE;LINKS")
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    string(REPLACE / _ target ${path})
    get_property(earlier GLOBAL PROPERTY hotshelf_targets)
    list(POP_BACK earlier previous)
    if(folder_SOURCES)
        add_library(${target} OBJECT ${folder_SOURCES})
        target_link_libraries(${target} PUBLIC ${previous} ${folder_LINKS})
        if(NOT folder_APART AND NOT path MATCHES "^(perf/|net/connectors/mapping$)") # not trained
            hotshelf_profiled(${target})
        endif()
    else()
        add_library(${target} INTERFACE)
        target_link_libraries(${target} INTERFACE ${previous})
    endif()
    if(NOT folder_APART)
        set_property(GLOBAL APPEND PROPERTY hotshelf_targets ${target})
    endif()
    list(JOIN folder_INTERFACE " " interface)
    file(APPEND ${PROJECT_BINARY_DIR}/folders.txt "${path} ${interface}\n")
endfunction()
file(WRITE ${PROJECT_BINARY_DIR}/folders.txt "")

function(hotshelf_folders)
    foreach(folder ${ARGN})
        add_subdirectory(${folder})
    endforeach()
endfunction()

# Adds folders, and gathers them in the static library hotshelf_LAYER, which brings the layer below.
function(hotshelf_layer layer)
    hotshelf_folders(${ARGN})
    get_property(targets GLOBAL PROPERTY hotshelf_targets)
    list(FILTER targets INCLUDE REGEX ^${layer}_)
    get_property(below GLOBAL PROPERTY hotshelf_top_layer)
    add_library(hotshelf_${layer} STATIC)
    target_link_libraries(hotshelf_${layer} PUBLIC ${targets} ${below})
    set_property(GLOBAL PROPERTY hotshelf_top_layer hotshelf_${layer})
endfunction()

# Gives a target a string for each file, named after it: page.css becomes page_css.
function(hotshelf_embed target)
    foreach(path ${ARGN})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
        cmake_path(GET path FILENAME name)
        string(MAKE_C_IDENTIFIER ${name} name)
        file(READ ${path} text HEX)
        string(REGEX REPLACE ".." "\\\\x\\0" text ${text})
        string(APPEND source "const char ${name}[] = \"${text}\";\n")
    endforeach()
    file(CONFIGURE OUTPUT embedded.c CONTENT "@source@" @ONLY)
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
endfunction()

add_subdirectory(shm)
add_subdirectory(engine)
add_subdirectory(net)
if(HOTSHELF_FUZZ OR (HOTSHELF_TESTS AND HOTSHELF_SANITIZE))
    add_subdirectory(tests/fuzz)
endif()
if(HOTSHELF_PROGRAMS AND NOT HOTSHELF_FUZZ)
    add_subdirectory(perf)
    add_subdirectory(net/package)
    if(HOTSHELF_TESTS)
        add_subdirectory(docs/examples)
        add_subdirectory(tests)
    endif()
endif()
