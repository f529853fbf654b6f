add_library(simulation OBJECT
    main.c event_readers.c exhaustion.c full_disk.c full_memory.c model.c random_traffic.c pair.c
    reply_hash.c restarts.c system.c traces.c world.c
    ../support/disk.c ../support/lines.c)
target_link_libraries(simulation PUBLIC hotshelf_net)
include(wrapped.cmake)
target_link_options(simulation PUBLIC ${wrapped_calls} LINKER:--wrap=pthread_create
    LINKER:--wrap=heap_reserve_exactly)

add_executable(simulator)
target_link_libraries(simulator PRIVATE simulation)

# A simulator with one fault put into a copy of one source file, which the tests expect it to catch.
# It is named after `mutant_program`, and links `mutant_library`.
set(mutant_program simulator)
set(mutant_library simulation)
function(add_mutant name source right wrong)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${source})
    file(READ ${PROJECT_SOURCE_DIR}/${source} original)
    string(REPLACE "${right}" "${wrong}" mutated "${original}")
    if(mutated STREQUAL original)
        message(FATAL_ERROR "${source} no longer has the text that the mutant ${name} replaces")
    endif()
    file(GENERATE OUTPUT ${name}.c CONTENT "${mutated}")
    add_executable(${mutant_program}-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    target_link_libraries(${mutant_program}-${name} PRIVATE ${mutant_library})
endfunction()

# With link-time optimization, each would take as long to link as the server does.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    add_mutant(without-file-sync engine/wal/wal_prealloc.c
        "prealloc->files->start(prealloc->files, job);"
        "if (job->kind == FILE_JOB_WRITE) prealloc->files->start(prealloc->files, job); else on_step(job, 0);")
    add_mutant(without-rename-sync engine/checkpoint/checkpointer.c
        "start(checkpointer, CHECKPOINT_SYNCING, (struct file_job){FILE_JOB_SYNC_DIRECTORY});"
        "reclaim(checkpointer);")
    add_mutant(with-early-reply engine/runtime/group_commit.c
        "} else {\n        engine_publish_sealed(engine); /* all" "} {\n        engine_publish_sealed(engine); /* all")
    add_mutant(without-disk-check engine/wal/log_space.c
        "uint64_t free = space->disk.free - MIN(space->disk.free, space->frame_bytes);" "uint64_t free = space->disk.free + GIB;")
    add_mutant(without-rewrite engine/wal/log.c
        "log->end.offset - log->job.offset;" "0;")
    add_mutant(without-replica engine/runtime/replica.c
        "doubtful > engine->replicated ?" "doubtful > engine->replicated + 1 ?")
    add_mutant(without-id-skip engine/runtime/id_skip.c
        "debt->has_crashed * IDS_SKIP_FOR_CRASH" "debt->has_crashed")
    add_mutant(with-early-spill engine/domains/events/tasks/event_spill.c
        "spill->next.batch > committed || spill->next.pending > published"
        "(committed = published = UINT64_MAX, false)")
    add_mutant(without-consumers-hold engine/domains/events/model/topics.c
        "MIN(retention->released, needed - 1)" "MAX(retention->released, needed - 1)")
    add_mutant(without-before-image engine/domains/coupon/model/coupon_summary.c
        "heap_edit(heap, " "(struct coupon_summary *)heap_peek(heap, ")
    add_mutant(without-moving-endings engine/domains/todo/model/todo_memory.c
        "defrag_move(walk, &entry->ending);" "(void)0;")
    add_mutant(without-moved-summary engine/domains/coupon/storage/coupon_memory.c
        "coupon_summary_refresh(heap, ref);" "")
    add_mutant(without-wiping engine/runtime/purge.c
        "slabs_wipe_chunk(&heap->slabs, purge->part)" "1")
    add_mutant(without-blanking engine/domains/events/tasks/event_rewrite.c
        "place < frame->count" "place + 1 < frame->count")
    add_mutant(without-snapshot engine/domains/coupon/storage/coupon_checkpoint.c
        "saver_peek(saver, coupon->counts)" "(saver->view.base + shm_offset(coupon->counts))")
endif()

add_subdirectory(cluster)
add_subdirectory(shards)
