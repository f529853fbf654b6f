# The shard simulator: see run.h.
include(sources.cmake)

# In an archive, so that a mutant can replace it.
add_library(shard_map_edits STATIC ${PROJECT_SOURCE_DIR}/net/sharding/map_edits.c)
target_link_libraries(shard_map_edits PUBLIC hotshelf_net)

add_library(shard_simulation OBJECT ${shard_sources} faults.c grant_model.c healing.c main.c twin.c)
target_link_libraries(shard_simulation PUBLIC shard_map_edits)
target_link_options(shard_simulation PUBLIC ${shard_link_options})

add_executable(shard-simulator)
target_link_libraries(shard-simulator PRIVATE shard_simulation)

# Only ./dev test-all builds these.
add_custom_target(shard-mutants)
set(mutant_program shard-simulator)
set(mutant_library shard_simulation)
function(add_shard_mutant name source right wrong)
    add_mutant(${name} ${source} "${right}" "${wrong}")
    set_target_properties(shard-simulator-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    add_dependencies(shard-mutants shard-simulator-${name})
endfunction()

if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    set(escrow engine/domains/coupon/sharding)
    add_shard_mutant(with-overdraft ${escrow}/borrowing.c
        "if (holding >= units) {" "if (holding + 1 >= units) {")
    add_shard_mutant(without-handing-back ${escrow}/borrowing.c
        "escrow->returned += holding - order->keep;" "(void)0;")
    add_shard_mutant(without-day-pool ${escrow}/ledger.c
        "ledger->day_stock - most_today - sums.holding" "ledger->day_stock - most_today")
    add_shard_mutant(without-gathering ${escrow}/lending.c
        "sums.holding == 0 || is_looser ||" "sums.holding >= 0 || is_looser ||")
    add_shard_mutant(with-own-claims-twice ${escrow}/lending.c
        "MAX(sums.totals.issued - row.own.issued, 0)" "sums.totals.issued")
    add_shard_mutant(without-own-pause ${escrow}/coupon_news.c
        "has_own ? MAX(pause, coupon->pause) : pause" "has_own ? 0 : pause")
    add_shard_mutant(without-moved-day ${escrow}/wallet_move.c
        "grant_set_day(grant, coupon, fact->day_end_ms == coupon->today.end_ms);"
        "grant_set_day(grant, coupon, false);")
    add_shard_mutant(without-marking-claims ${escrow}/wallet_move.c
        "return ((const struct coupon_claimed *)fact)->user;" "return (struct bytes){0};")
    add_shard_mutant(without-moved-runs engine/domains/todo/sharding/todo_move.c
        "put_runs(call, item->key, page);" "(void)put_runs;")
    add_shard_mutant(without-parking engine/domains/todo/tasks/todo_sweep.c
        "if (!shard_may_change(state, user)) {" "if (!state) {")
    add_shard_mutant(without-moved-producers engine/domains/board/sharding/board_move.c
        "producer->last," "producer->last / 2,")
    add_shard_mutant(without-marking-offsets engine/domains/source/sharding/offset_move.c
        "move.stage == MOVE_COPYING" "move.stage == MOVE_NONE")
    add_shard_mutant(without-freezing engine/core/shard.c
        "(move->stage == MOVE_FROZEN && writes)" "(move->stage == MOVE_NONE && writes && move->id)")
    add_shard_mutant(without-deletion engine/domains/shard/move_target.c
        "return form->drop_key ?"
        "return form->drop_key && domain != DOMAIN_ZSET ?")
    add_shard_mutant(without-saved-moves engine/domains/shard/shard_storage.c
        "if (tables->ended_moves[source])" "if (tables->ended_moves[source] < 0)")
    add_shard_mutant(with-second-decision net/sharding/map_edits.c
        "bool is_new = source->move < move->id;" "bool is_new = true;")
    add_shard_mutant(without-checksum engine/sharding/message.c
        "return checksum == XXH3" "return checksum != ~XXH3")
endif()
