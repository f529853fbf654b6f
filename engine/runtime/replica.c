#include "engine/runtime/replica.h"

#include <errno.h>

void engine_lead(struct engine *engine, uint64_t epoch)
{
    struct log *log = &engine->writer.log;
    INVARIANT(epoch > log->end.last.epoch);
    log->epoch = epoch;
    id_skip_lead(engine);
    if (engine->leads)
        return;
    INVARIANT(engine_is_settled(engine));
    engine->leads = true;
    engine->in_doubt &= engine->ack == HOTSHELF_ACK_REPLICA; /* or one disk is enough from now on */
    engine->replicated = engine->in_doubt ? log->doubtful - 1 : log->end.last.number;
    heap_end_replay(&engine->writer.state.heap);
    log_write(log);
}

void engine_follow(struct engine *engine)
{
    INVARIANT(engine_is_settled(engine));
    struct writer *writer = &engine->writer;
    engine->leads = engine->in_doubt = false;
    engine->mark_due_ms = UNSET;
    engine->applier.applied = writer->log.end.last;
    writer->log.doubtful = 0;
    futures_destroy(&writer->futures);
    id_skip_follow(engine);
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
    return engine_doubtful(engine) > 0 || (engine->leads && !engine_holds_lease(engine));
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
    if (!engine->leads)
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
