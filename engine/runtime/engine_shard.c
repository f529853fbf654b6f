#include "engine/runtime/engine_shard.h"

#include "engine/runtime/engine_private.h"
#include "engine/sharding/sharding.h"

const struct shard_state *engine_shard(const struct engine *engine)
{
    return shard_of(&engine->writer.state);
}

const struct slot_set *engine_slots(const struct engine *engine)
{
    return engine_shard(engine) ? &shard_tables_of(&engine->writer.state)->slots : NULL;
}

bool engine_has_no_data(const struct engine *engine)
{
    return sharding_has_no_data(&engine->writer.state);
}

struct move_progress engine_move_progress(const struct engine *engine)
{
    const struct shard_state *shard = engine_shard(engine);
    const struct sharding *own = engine->writer.state.sharding;
    if (!shard || shard->move.stage == MOVE_NONE)
        return (struct move_progress){0};
    if (!own)
        return (struct move_progress){shard->move};
    const struct key_scan *scan = &own->deletion.scan;
    bool is_counted = shard->move.stage < MOVE_IMPORTING && own->progress.move.id == shard->move.id;
    return (struct move_progress){shard->move, is_counted ? own->progress.records : 0,
                                  (int64_t)(scan->domain << 48 | scan->index << 32 | scan->cursor)};
}

enum slot_access engine_slot_access(struct engine *engine, uint16_t slot, bool writes)
{
    struct state *state = &engine->writer.state;
    return shard_access(&state->heap.latest, state->root, slot, writes);
}

enum stall engine_stall(const struct engine *engine)
{
    return engine->writer.stall;
}

void engine_clear_stall(struct engine *engine)
{
    engine->writer.stall = STALL_NONE;
}

uint64_t engine_stall_wakes(const struct engine *engine)
{
    return engine->writer.state.stall_wakes;
}

uint64_t engine_courier_wakes(const struct engine *engine)
{
    return engine->writer.state.courier_wakes;
}

uint64_t engine_shards_behind(struct engine *engine, int64_t catalog_version)
{
    const struct sharding *sharding = sharding_of(&engine->writer.state);
    uint64_t behind = 0;
    for (int64_t number = 0; number < SHARDS_MAX; number++)
        if (sharding->peers[number].catalog_version < catalog_version &&
            number != engine_shard(engine)->number)
            behind |= UINT64_C(1) << number;
    return behind;
}

uint64_t engine_late_pauses(struct engine *engine)
{
    return sharding_of(&engine->writer.state)->late_pauses;
}

struct shard_counters engine_shard_counters(struct engine *engine)
{
    struct state *state = &engine->writer.state;
    return (struct shard_counters){state->root->last_grant, state->root->last_run,
                                   state->sharding && state->sharding->must_report};
}
