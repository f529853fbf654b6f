pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET GLOBAL gmp)

hotshelf_room(engine
    applier.c bind.c checkpointer.c clock.c command.c engine.c fact.c jobs.c loader.c probe.c
    ranking.c real.c repack.c replica.c reply.c restore.c rights.c saver.c state.c status.c table.c
    timers.c units.c writer.c zones.c
    board/board.c board/calendar.c board/checkpoint.c board/commands.c board/define.c
    board/formula_compile.c board/formula_score.c board/freeze.c board/info.c board/member.c
    board/period.c board/producer.c board/read.c board/record.c board/rerank.c board/scope.c
    board/standings.c board/window.c
    coupon/card.c coupon/check.c coupon/checkout.c coupon/checkpoint.c coupon/claim.c
    coupon/commands.c coupon/coupon.c coupon/define.c coupon/ends.c coupon/grant.c coupon/info.c
    coupon/limits.c coupon/manage.c coupon/offers.c coupon/page.c coupon/publish.c coupon/quote.c
    coupon/scope.c coupon/sweep.c coupon/wallet.c
    events/checkpoint.c events/commands.c events/topics.c
    store/batch.c store/checkpoint.c store/copy.c store/directory.c store/history.c store/log.c
    store/reader.c store/reclaim.c store/recovery.c store/spare.c store/trail.c store/witness.c
    todo/change.c todo/checkpoint.c todo/commands.c todo/deadline.c todo/define.c todo/draft.c
    todo/kind.c todo/list.c todo/record.c todo/run.c todo/sync.c todo/todo.c
    zset/check.c zset/checkpoint.c zset/commands.c zset/cuts.c zset/expiry.c zset/facts.c
    zset/glob.c zset/keys.c zset/members.c zset/ranges.c zset/scan.c zset/small.c zset/span.c
    zset/union.c zset/zset.c)
target_include_directories(hotshelf_engine PUBLIC include)
target_link_libraries(hotshelf_engine PUBLIC hotshelf_shm PkgConfig::GLIB PkgConfig::GMP m)
