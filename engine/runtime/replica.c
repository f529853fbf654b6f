#include "engine/runtime/replica.h"

#include "engine/domains/coupon/tasks/open_stock.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/event_store.h"
#include "engine/runtime/id_skip.h"
#include "engine/runtime/stock_guard.h"

#include <errno.h>

void engine_lead(struct engine *engine, uint64_t epoch)
{
    struct log *log = &engine->writer.log;
    INVARIANT(epoch > log->end.last.epoch);
    log->epoch = epoch;
    stock_guard_lead(engine);
    id_skip_lead(engine);
    if (engine_leads(engine))
        return;
    INVARIANT(engine_is_settled(engine));
    /* Under any other level, one disk is enough from now on. */
    bool stays_in_doubt = engine_is_in_doubt(engine) && engine->ack == HOTSHELF_ACK_REPLICA;
    engine_change_role(engine, stays_in_doubt ? ENGINE_LEADER_IN_DOUBT : ENGINE_LEADER);
    engine->replicated = stays_in_doubt ? log->doubtful - 1 : log->end.last.number;
    heap_end_replay(&engine->writer.state.heap);
    log_write(log);
}

void engine_lead_region(struct engine *engine, uint64_t epoch)
{
    engine->stock_guard.is_owed = true;
    engine_lead(engine, epoch);
}

bool engine_is_pausing_coupons(const struct engine *engine)
{
    return engine_leads(engine) &&
           (engine->stock_guard.is_owed || engine->writer.log.synced.last.flags & BATCH_OWES_PAUSE);
}

struct stock_at_risk engine_stock_at_risk(struct engine *engine, struct pacer *pacer)
{
    struct open_stock stock = open_stock_count(&engine->writer.state, pacer);
    return (struct stock_at_risk){stock.coupons, stock.units};
}

void engine_follow(struct engine *engine)
{
    INVARIANT(engine_is_settled(engine));
    struct writer *writer = &engine->writer;
    engine_change_role(engine, ENGINE_FOLLOWER);
    engine->mark_due_ms = UNSET;
    engine->applier.applied = writer->log.end.last;
    checkpointer_note_shared(&engine->checkpointer, writer->log.end.last.number);
    writer->log.doubtful = 0;
    futures_destroy(writer->futures);
    id_skip_follow(engine);
    stock_guard_follow(engine);
}

bool engine_is_settled(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    return !log->writing && log->open_size == 0 && log->received_size == 0 &&
           !applier_busy(&engine->applier) && engine_pending(engine) == engine_published(engine);
}

uint64_t engine_doubtful(const struct engine *engine)
{
    uint64_t doubtful = engine->writer.log.doubtful;
    return doubtful > engine->replicated ? doubtful : 0;
}

bool engine_awaits_others(const struct engine *engine)
{
    return engine_doubtful(engine) > 0 || (engine_leads(engine) && !engine_holds_lease(engine));
}

uint64_t engine_committed(const struct engine *engine)
{
    uint64_t synced = engine->writer.log.synced.last.number;
    uint64_t doubtful = engine_doubtful(engine);
    return doubtful > 0 ? MIN(doubtful - 1, synced) : synced;
}

uint64_t engine_shown(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    if (!engine_leads(engine))
        return engine->applier.applied.number;
    if (engine->ack == HOTSHELF_ACK_MEMORY)
        return log->end.last.number + (log->open_size > 0);
    /* A batch whose lease ends while it syncs is committed, but is never published. */
    bool is_held_back = engine->published_batch < engine->open_batch - 1;
    return MIN(engine_committed(engine), is_held_back ? engine->before_sealed : UINT64_MAX);
}

bool engine_is_blank(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    return log->totals.facts + log->open_size == 0 && engine->checkpointer.size <= FILES_ALIGNMENT;
}

bool engine_must_reload(const struct engine *engine)
{
    return engine->applier.error == -EAGAIN || engine->applier.error == -ENOMEM;
}

bool engine_leads(const struct engine *engine)
{
    return engine->role == ENGINE_LEADER || engine->role == ENGINE_LEADER_IN_DOUBT;
}

bool engine_is_in_doubt(const struct engine *engine)
{
    return engine->role == ENGINE_FOLLOWER_IN_DOUBT || engine->role == ENGINE_LEADER_IN_DOUBT;
}

bool engine_is_readable(const struct engine *engine)
{
    return !engine_is_in_doubt(engine) && engine->writer.log.end.last.number > 0;
}

bool engine_owes_id_skip(const struct engine *engine)
{
    return engine->id_debt.is_owed;
}

void engine_set_lease(struct engine *engine, int64_t until_ms)
{
    engine->lease_until_ms = until_ms;
}

bool engine_holds_lease(const struct engine *engine)
{
    return engine_leads(engine) && engine->writer.steady_ms < engine->lease_until_ms;
}

void engine_take_writes(struct engine *engine, bool takes_writes)
{
    engine->takes_writes = takes_writes;
}

bool engine_takes_writes(const struct engine *engine)
{
    return engine->takes_writes;
}

void engine_note_replicated(struct engine *engine, uint64_t batch)
{
    engine->replicated = MAX(engine->replicated, batch);
    checkpointer_note_shared(&engine->checkpointer, batch);
}

uint64_t engine_replicated(const struct engine *engine)
{
    return engine->replicated;
}

uint64_t engine_epoch(const struct engine *engine)
{
    return engine->writer.log.epoch;
}

const struct log_place *engine_log_end(const struct engine *engine)
{
    return &engine->writer.log.end;
}

const struct log_place *engine_log_synced(const struct engine *engine)
{
    return &engine->writer.log.synced;
}

bool engine_has_unwritten(const struct engine *engine)
{
    return engine->writer.log.open_size > 0;
}

int64_t engine_unsynced_since_ms(const struct engine *engine)
{
    return MIN(engine->unwritten_since_ms, engine->syncing_since_ms);
}

const struct batch_header *engine_applied(const struct engine *engine)
{
    return &engine->applier.applied;
}

int engine_receive(struct engine *engine, const struct batch_header *header, struct bytes facts)
{
    if (engine->phase == ENGINE_PAUSING || !event_store_can_receive(engine, facts.size))
        return -EAGAIN;
    int error = log_receive(&engine->writer.log, header, facts);
    if (!error)
        checkpointer_note_shared(&engine->checkpointer, header->number);
    return error;
}
