# Builds by itself too, against an installed hotshelf or, given HOTSHELF_GIT_URL, a fetched one.
cmake_minimum_required(VERSION 3.25)
project(hotshelf_examples C)

if(HOTSHELF_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(hotshelf GIT_REPOSITORY ${HOTSHELF_GIT_URL} GIT_TAG origin/HEAD)
    FetchContent_MakeAvailable(hotshelf)
elseif(NOT TARGET hotshelf::hotshelf)
    find_package(hotshelf 0.2 REQUIRED)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(name attached tcp embedded)
    add_executable(${name} ${name}.c)
endforeach()
target_link_libraries(attached PRIVATE hotshelf::client)
target_link_libraries(tcp PRIVATE hotshelf::hotshelf)
target_link_libraries(embedded PRIVATE hotshelf::static)
