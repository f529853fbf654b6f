pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET GLOBAL gmp)

hotshelf_room(engine
    applier.c bind.c checkpointer.c clock.c command.c engine.c fact.c id_skip.c jobs.c loader.c
    probe.c ranking.c real.c repack.c replica.c reply.c restore.c rights.c saver.c state.c status.c
    table.c timers.c units.c writer.c zones.c)
foreach(folder board coupon events store todo zset)
    add_subdirectory(${folder})
endforeach()
target_include_directories(hotshelf_engine PUBLIC include)
target_link_libraries(hotshelf_engine PUBLIC hotshelf_shm PkgConfig::GLIB PkgConfig::GMP m)
