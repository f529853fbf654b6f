# libhotshelf, shared and static.
add_library(hotshelf SHARED)
target_link_libraries(hotshelf PRIVATE net_client hotshelf_net)
target_link_options(hotshelf PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map)
set_target_properties(hotshelf PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The static library is one object, in which all but the public symbols are local. Names such as
# buffer_free would otherwise clash with its host's.
set(objects $<TARGET_OBJECTS:net_client> $<TARGET_FILE:hotshelf_net>
    $<TARGET_FILE:hotshelf_engine> $<TARGET_FILE:hotshelf_shm>)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(machine_code -flto=auto -O3 -fPIC)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        list(APPEND machine_code -flinker-output=nolto-rel)
    endif()
endif()
add_custom_command(OUTPUT hotshelf.o
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${machine_code} ${objects} -o hotshelf.o
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hotshelf_* hotshelf.o
    DEPENDS hotshelf_shm hotshelf_engine hotshelf_net ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(hotshelf_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/hotshelf.o)
target_link_libraries(hotshelf_static INTERFACE glib-2.0 gmp sodium uring m pthread)
set_target_properties(hotshelf_static PROPERTIES OUTPUT_NAME hotshelf EXPORT_NAME static
    LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(library hotshelf hotshelf_static)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>)
endforeach()
add_library(hotshelf::hotshelf ALIAS hotshelf)
add_library(hotshelf::static ALIAS hotshelf_static)
