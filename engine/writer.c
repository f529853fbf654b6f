#include "engine/writer.h"

#include "engine/clock.h"

#include <errno.h>
#include <inttypes.h>

static hotshelf_status find_room(struct call *call, enum heap_need need)
{
    struct heap *heap = &call->writer->state.heap;
    int error = heap_reserve(heap, need);
    if (error == -ENOMEM)
        return REFUSE(call, HOTSHELF_OOM, "memory is full: --memory is %zuM",
                      heap->segment.size / MIB);
    if (error)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "one step may rewrite %" PRIu64 " MiB of memory; send fewer items at a time",
                      heap->undo.size / 2 / MIB);
    if (log_room(&call->writer->log) < 2 * FACT_SIZE_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "one step may log %zu MiB; send fewer items at a time",
                      (LOG_BATCH_MAX - LOG_BATCH_FULL) / MIB);
    return HOTSHELF_OK;
}

static hotshelf_status reserve(struct call *call, enum heap_need need)
{
    hotshelf_status status = find_room(call, need);
    if (status) {
        call->writer->exhausted.status = status;
        call->writer->exhausted.refusal = *call->refusal;
    }
    return status;
}

static void log_and_apply(struct writer *writer, const struct fact_type *type, const void *fact)
{
    writer->log.open_size += fact_encode(type, fact, log_end(&writer->log));
    writer->emitted = true;
    bool applied = type->apply(&writer->state, fact);
    INVARIANT(applied);
}

static void advance_time(struct call *call)
{
    if (call->now_ms > call->root->time_ms)
        log_and_apply(call->writer, &clock_moved, &(struct clock_moved){call->now_ms});
}

hotshelf_status writer_emit_time(struct call *call)
{
    hotshelf_status status = reserve(call, HEAP_UPKEEP);
    if (!status)
        advance_time(call);
    return status;
}

hotshelf_status writer_emit(struct call *call, enum heap_need need, const struct fact_type *type,
                            const void *fact)
{
    hotshelf_status status = reserve(call, need);
    if (!status) {
        advance_time(call);
        log_and_apply(call->writer, type, fact);
    }
    return status;
}
