# What `pip install` builds: the extension, and the client library that lies beside it in the package.
cmake_minimum_required(VERSION 3.25)
project(hotshelf_python LANGUAGES C)

set(HOTSHELF_CLIENT_LIBRARY "" CACHE FILEPATH "A libhotshelf-client.so to carry, in place of building one")
file(REAL_PATH ../../.. root)

if(HOTSHELF_CLIENT_LIBRARY)
    file(REAL_PATH ${HOTSHELF_CLIENT_LIBRARY} library)
    add_library(hotshelf_client SHARED IMPORTED)
    set_target_properties(hotshelf_client PROPERTIES IMPORTED_LOCATION ${library}
        INTERFACE_INCLUDE_DIRECTORIES ${root}/engine/include)
else()
    add_subdirectory(${root} hotshelf EXCLUDE_FROM_ALL)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB sources native/*.c)
python_add_library(_native MODULE WITH_SOABI ${sources})
target_include_directories(_native PRIVATE ${root})
target_link_libraries(_native PRIVATE hotshelf_client)
set_target_properties(_native PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)

install(TARGETS _native DESTINATION hotshelf)
install(PROGRAMS $<TARGET_FILE:hotshelf_client> DESTINATION hotshelf RENAME libhotshelf-client.so.0)
