include(../simulation/wrapped.cmake)
add_library(overtaking OBJECT
    main.c reads.c recording.c writes.c
    ../simulation/system.c ../support/disk.c ../support/lines.c)
target_link_libraries(overtaking PUBLIC hotshelf_net)
target_link_options(overtaking PUBLIC ${wrapped_calls})

add_executable(overtaken-reads replay.c)
target_link_libraries(overtaken-reads PRIVATE overtaking)

# The same with one fault put into a copy of one file, which the tests expect it to catch. replay.c
# includes the files of shm/mvcc that it tests, and so finds the copy first.
function(add_read_mutant name source right wrong)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${source})
    file(READ ${PROJECT_SOURCE_DIR}/${source} original)
    string(REPLACE "${right}" "${wrong}" mutated "${original}")
    if(mutated STREQUAL original)
        message(FATAL_ERROR "${source} no longer has the text that the mutant ${name} replaces")
    endif()
    set(copies ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(GENERATE OUTPUT ${copies}/${source} CONTENT "${mutated}")
    add_executable(overtaken-reads-${name} replay.c)
    if(NOT source MATCHES ^shm/mvcc/)
        target_sources(overtaken-reads-${name} PRIVATE ${copies}/${source})
    endif()
    target_include_directories(overtaken-reads-${name} BEFORE PRIVATE ${copies})
    target_link_libraries(overtaken-reads-${name} PRIVATE overtaking)
    set_target_properties(overtaken-reads-${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# With link-time optimization, each would take as long to link as the server does.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    add_read_mutant(without-second-stamp shm/mvcc/view.h
        "return view_stamp(block) < view->position && " "return ")
    add_read_mutant(without-lap-check shm/mvcc/view.h " && view_is_whole(view);" ";")
    add_read_mutant(without-image-lap-check shm/mvcc/view.c "image && view_is_whole(view)" "image")
    add_read_mutant(with-peek shm/containers/packed_list.c
        "view_fetch(cursor->view, ref, sizeof *part, cursor->copy)" "view_peek(cursor->view, ref)")
    add_read_mutant(with-unversioned-move shm/heap/defrag_walk.c
        "defrag_set(walk, link, ref);" "*(shm_ref *)link = ref;")
    add_read_mutant(with-endless-loop shm/containers/tree_read.c " && !view->lapped" "")
endif()
