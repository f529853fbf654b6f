pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)

hotshelf_room(engine
    bind.c clock.c command.c engine.c fact.c probe.c ranking.c reply.c state.c status.c table.c
    timers.c units.c writer.c zones.c
    board/board.c board/commands.c
    coupon/claim.c coupon/commands.c coupon/coupon.c coupon/define.c
    events/commands.c events/topics.c
    store/batch.c store/directory.c store/log.c store/recovery.c store/spare.c
    todo/change.c todo/commands.c todo/deadline.c todo/define.c todo/draft.c todo/kind.c
    todo/list.c todo/record.c todo/run.c todo/sync.c todo/todo.c
    zset/commands.c zset/zset.c)
target_include_directories(hotshelf_engine PUBLIC include)
target_link_libraries(hotshelf_engine PUBLIC hotshelf_shm PkgConfig::GLIB m)
