#include "engine/core/writer.h"

#include "engine/core/clock.h"
#include "engine/core/watched_keys.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define FACTS_PER_YIELD 64

int writer_init(struct writer *writer)
{
    for (size_t i = 0; i < DOMAINS; i++) {
        size_t size = state_domains[i]->private_size;
        if (size > 0 && !(writer->domains[i] = calloc(1, size)))
            return -ENOMEM;
    }
    return 0;
}

void writer_destroy(struct writer *writer)
{
    for (size_t i = 0; i < DOMAINS; i++) {
        free(writer->domains[i]);
        writer->domains[i] = NULL;
    }
}

void writer_count_promise(struct state *state)
{
    struct margins *margins = &state->heap.margins;
    margins->finish_bytes = margins->upkeep_bytes = 0;
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->promise)
            state_domains[i]->promise(state, margins);
    heap_end_ready(&state->heap);
}

static hotshelf_status refuse_to_log(struct call *call)
{
    size_t batch_max = call->writer->log.space.batch_max;
    if (batch_max < LOG_BATCH_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "the disk is nearly full, so one step may log only %zu KiB; make room, or "
                      "send fewer items at a time",
                      batch_max / 2 / KIB);
    return REFUSE(call, HOTSHELF_TOO_LARGE, "one step may log %zu MiB; send fewer items at a time",
                  (LOG_BATCH_MAX - LOG_BATCH_FULL) / MIB);
}

static bool has_log_room(const struct writer *writer)
{
    return log_room(&writer->log) >= WRITER_STEP_LOG_BYTES;
}

hotshelf_status writer_check_log_room(struct call *call)
{
    return has_log_room(call->writer) ? HOTSHELF_OK : refuse_to_log(call);
}

/* A delete never waits. Nor must CLOCK.SET, which on a second run takes the time to be set. */
static hotshelf_status refuse_for_memory(struct call *call, enum heap_need need)
{
    const struct state *state = &call->writer->state;
    const struct segment *segment = &state->heap.segment;
    call->writer->memory_was_coming =
        need < HEAP_DELETE && defrag_could_help(&state->defrag, &state->heap);
    return REFUSE(call, HOTSHELF_OOM, "memory is full: --memory is %zuM",
                  (segment->size - segment->headroom) / MIB);
}

static hotshelf_status find_room(struct call *call, enum heap_need need)
{
    struct heap *heap = &call->writer->state.heap;
    writer_count_promise(&call->writer->state);
    int error = heap_reserve_exactly(heap, need);
    if (error == -ENOMEM)
        return refuse_for_memory(call, need);
    if (error)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "one step may rewrite %" PRIu64 " MiB of memory; send fewer items at a time",
                      heap->undo.size / 2 / MIB);
    return writer_check_log_room(call);
}

static void store_time(struct call *call)
{
    if (call->now_ms > call->root->time_ms)
        writer_add(call, &clock_moved, &(struct clock_moved){call->now_ms});
}

__attribute__((noinline)) static hotshelf_status step_with_care(struct call *call,
                                                                enum heap_need need)
{
    hotshelf_status status = find_room(call, need);
    if (status) {
        call->writer->exhausted.status = status;
        call->writer->exhausted.refusal = *call->refusal;
        return status;
    }
    store_time(call);
    return HOTSHELF_OK;
}

hotshelf_status writer_step(struct call *call, enum heap_need need)
{
    if (!heap_is_ready(&call->writer->state.heap) || !has_log_room(call->writer))
        return step_with_care(call, need);
    store_time(call);
    return HOTSHELF_OK;
}

ALWAYS_INLINE bool log_and_apply(struct call *call, const struct fact_type *type, const void *fact)
{
    struct writer *writer = call->writer;
    INVARIANT(writer->state.fact_types[type->code] == type); /* it is in its domain's `facts` */
    uint8_t *end = log_end(&writer->log);
    writer->state.applying = (struct bytes){(const char *)end, fact_encode(type, fact, end)};
    writer->log.open_size += writer->state.applying.size;
    writer->emitted = true;
    if (__builtin_expect(writer->state.note_fact != NULL, 0))
        writer->state.note_fact(&writer->state, type, fact);
    return type->apply(&writer->state, fact);
}

ALWAYS_INLINE void count_effort(struct call *call)
{
    if (++call->writer->effort % FACTS_PER_YIELD == 0 && call->reply)
        reply_yield(call->reply);
}

void writer_add(struct call *call, const struct fact_type *type, const void *fact)
{
    bool applied = log_and_apply(call, type, fact);
    INVARIANT(applied);
    count_effort(call);
}

hotshelf_status writer_emit_foreign(struct call *call, enum heap_need need,
                                    const struct fact_type *type, const void *fact)
{
    INVARIANT(call->writer->state.heap.savepoints > 0);
    hotshelf_status status = writer_step(call, need);
    if (status)
        return status;
    if (!log_and_apply(call, type, fact))
        return REFUSE(call, HOTSHELF_CONFLICT, "a record of type 0x%02x does not fit the data here",
                      type->code);
    count_effort(call);
    return HOTSHELF_OK;
}

hotshelf_status writer_stall(struct call *call, enum stall stall)
{
    call->writer->stall = stall;
    if (call->writer->is_in_transaction)
        call->writer->exhausted = (struct exhaustion){HOTSHELF_TRYAGAIN, *call->refusal};
    return HOTSHELF_TRYAGAIN;
}

hotshelf_status writer_emit(struct call *call, enum heap_need need, const struct fact_type *type,
                            const void *fact)
{
    hotshelf_status status = writer_step(call, need);
    if (!status)
        writer_add(call, type, fact);
    return status;
}

struct writer_savepoint writer_begin(struct writer *writer)
{
    struct heap_savepoint heap = heap_begin(&writer->state.heap);
    return (struct writer_savepoint){heap, writer->log.open_size, writer->state.heap.undo.mark};
}

void writer_end(struct writer *writer, struct writer_savepoint savepoint, bool keep)
{
    if (writer->state.watched_keys && writer->state.heap.savepoints == 1)
        watched_keys_settle(writer->state.watched_keys, keep);
    if (keep) {
        heap_keep(&writer->state.heap);
        return;
    }
    heap_roll_back(&writer->state.heap, savepoint.heap);
    if (writer->log.open_size != savepoint.log_size)
        state_forget(&writer->state, savepoint.undo_position);
    writer->log.open_size = savepoint.log_size;
}
