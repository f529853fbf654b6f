# libhotshelf has all of hotshelf.h. libhotshelf-client has all but hotshelf_open(), which is the
# server, and needs no library but OpenSSL and the C library.
add_library(hotshelf SHARED)
target_link_libraries(hotshelf PRIVATE net_client net_client_shards net_embedded hotshelf_net)

# The commands' rows are compiled again, without the handlers of writes: see WRITER_ONLY.
add_library(hotshelf_client SHARED $<TARGET_OBJECTS:net_client> $<TARGET_OBJECTS:net_client_shards>
    ${PROJECT_SOURCE_DIR}/engine/values/glib_text.c)
get_property(folders GLOBAL PROPERTY hotshelf_targets)
list(FILTER folders INCLUDE REGEX "^engine_domains_(clock|shard|.*_commands)$")
foreach(folder ${folders})
    get_target_property(sources ${folder} SOURCES)
    get_target_property(directory ${folder} SOURCE_DIR)
    list(TRANSFORM sources PREPEND ${directory}/)
    target_sources(hotshelf_client PRIVATE ${sources})
endforeach()
hotshelf_profiled(hotshelf_client)
target_compile_definitions(hotshelf_client PRIVATE HOTSHELF_READER)
target_include_directories(hotshelf_client PRIVATE
    $<TARGET_PROPERTY:hotshelf_engine,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(hotshelf_client PROPERTIES OUTPUT_NAME hotshelf-client EXPORT_NAME client)
if(HOTSHELF_SANITIZE OR HOTSHELF_SANITIZE_THREADS)
    # A sanitizer's tables refer to every global, so the linker can drop nothing.
    target_link_libraries(hotshelf_client PRIVATE hotshelf_net)
else()
    # The archives by themselves, so that the link fails if a read comes to need another library.
    target_link_libraries(hotshelf_client PRIVATE $<TARGET_FILE:hotshelf_net>
        $<TARGET_FILE:hotshelf_engine> $<TARGET_FILE:hotshelf_shm> PkgConfig::OPENSSL m)
    target_link_options(hotshelf_client PRIVATE LINKER:--gc-sections,--no-undefined)
    add_dependencies(hotshelf_client hotshelf_net)
endif()

foreach(library hotshelf hotshelf_client)
    target_link_options(${library} PRIVATE
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map)
    set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endforeach()

# The static library is one object, in which all but the public symbols are local. Names such as
# buffer_free would otherwise clash with its host's.
set(objects $<TARGET_OBJECTS:net_client> $<TARGET_OBJECTS:net_client_shards>
    $<TARGET_OBJECTS:net_embedded> $<TARGET_FILE:hotshelf_net> $<TARGET_FILE:hotshelf_engine>
    $<TARGET_FILE:hotshelf_shm>)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(machine_code -flto=auto -O3 -fPIC ${profile_link_options})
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
target_link_libraries(hotshelf_static INTERFACE glib-2.0 gmp sodium ssl crypto uring m pthread)
set_target_properties(hotshelf_static PROPERTIES OUTPUT_NAME hotshelf EXPORT_NAME static
    LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(library hotshelf hotshelf_client hotshelf_static)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>)
endforeach()
add_library(hotshelf::hotshelf ALIAS hotshelf)
add_library(hotshelf::client ALIAS hotshelf_client)
add_library(hotshelf::static ALIAS hotshelf_static)
