#include "engine/runtime/id_skip.h"

#include "engine/domains/clock/ids_skipped.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"
#include "engine/wal/directory_copy.h"

#include <errno.h>

#define SKIP_FOR_HISTORY INT64_C(10000000000)
#define SKIP_PER_MS 100
#define SKIP_FOR_COPY_TIME_MAX INT64_C(1000000000000)

int id_skip_open(struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    int marker = log->files->open(log->files, COPY_MARKER_NAME, FILES_READ);
    if (marker >= 0)
        log->files->close(log->files, marker);
    engine->id_debt = (struct id_debt){log->end.last.flags & BATCH_ACKED_EARLY, marker >= 0};
    return marker == -ENOENT ? 0 : MIN(marker, 0);
}

static int64_t eras_missed(const struct engine *engine)
{
    const struct writer *writer = &engine->writer;
    return (int64_t)batch_era(writer->log.epoch) -
           (int64_t)batch_era((uint64_t)writer->state.root->ids_epoch);
}

static bool has_skipped(const struct engine *engine)
{
    return (uint64_t)engine->writer.state.root->ids_epoch == engine->writer.log.epoch;
}

static void flag_batches(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    bool acks_early = engine->ack == HOTSHELF_ACK_MEMORY && engine->phase < ENGINE_FINISHING;
    log->flags &= ~(uint32_t)BATCH_ACKED_EARLY;
    log->flags |= acks_early || engine->id_debt.has_crashed ? BATCH_ACKED_EARLY : 0;
}

static void guard_next_batch(struct engine *engine)
{
    if (engine->ack == HOTSHELF_ACK_MEMORY)
        engine->id_debt.guard_batch = engine->writer.log.end.last.number + 1;
}

void id_skip_lead(struct engine *engine)
{
    struct id_debt *debt = &engine->id_debt;
    bool can_wait = engine->ack == HOTSHELF_ACK_DISK && !engine->checkpointer.options.keeps_log;
    debt->is_owed = debt->has_crashed || eras_missed(engine) > 0 || (debt->is_copy && !can_wait) ||
                    engine->stock_guard.is_owed;
    flag_batches(engine);
    if (!engine_leads(engine))
        guard_next_batch(engine);
}

static void remove_marker(struct engine *engine)
{
    struct files *files = engine->writer.log.files;
    files->remove(files, COPY_MARKER_NAME); /* if it stays, the next start only skips again */
}

void id_skip_follow(struct engine *engine)
{
    if (engine->id_debt.is_copy)
        remove_marker(engine);
    engine->id_debt = (struct id_debt){0};
}

/* The leader of each era between may have skipped as much again for the time. */
static int64_t count_for_eras(int64_t eras, int64_t for_time)
{
    return eras > 0 ? (2 * eras - 1) * SKIP_FOR_HISTORY + for_time % SKIP_FOR_HISTORY : 0;
}

static hotshelf_status emit_skip(struct engine *engine, struct refusal *refusal)
{
    const struct id_debt *debt = &engine->id_debt;
    struct call call = engine_call(engine, refusal);
    int64_t for_time = call.root->time_ms ? (call.now_ms - call.root->time_ms) * SKIP_PER_MS : 0;
    int64_t count = debt->has_crashed * IDS_SKIP_FOR_CRASH +
                    debt->is_copy * (SKIP_FOR_HISTORY + for_time % SKIP_FOR_COPY_TIME_MAX) +
                    count_for_eras(eras_missed(engine), for_time);
    struct ids_skipped fact = {(int64_t)call.writer->log.epoch, MIN(count, IDS_SKIP_MAX)};
    return writer_emit(&call, HEAP_DELETE, &ids_skipped, &fact);
}

hotshelf_status id_skip_before_write(struct engine *engine, struct refusal *refusal)
{
    return engine->id_debt.is_copy && !has_skipped(engine) ? emit_skip(engine, refusal)
                                                           : HOTSHELF_OK;
}

void id_skip_advance(struct engine *engine)
{
    struct id_debt *debt = &engine->id_debt;
    const struct log *log = &engine->writer.log;
    if (debt->is_owed && !engine->stock_guard.is_owed && engine_holds_lease(engine) &&
        !engine_is_in_doubt(engine) && engine->phase == ENGINE_RUNNING &&
        emit_skip(engine, &(struct refusal){""}) == HOTSHELF_OK) {
        debt->is_owed = debt->has_crashed = false;
        guard_next_batch(engine);
    }
    if (debt->is_copy && engine_leads(engine) && has_skipped(engine)) {
        debt->is_copy = false;
        debt->marker_batch = log->end.last.number + 1;
    }
    if (debt->marker_batch && engine_committed(engine) >= debt->marker_batch) {
        debt->marker_batch = 0;
        remove_marker(engine);
    }
    flag_batches(engine);
}
