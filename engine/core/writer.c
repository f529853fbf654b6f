#include "engine/core/writer.h"

#include "engine/core/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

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

/* A finished todo's ending, with its share of a block. */
#define ENDING_BYTES 19
/* A list's entry in a deadline index, in a full leaf and in one as loose as moves leave it. */
#define DEADLINE_TIGHT_BYTES 13
#define DEADLINE_LOOSE_BYTES 20
/* A window's step moves a member in its ranking, its group and the deadlines, all full at worst. */
#define WINDOWED_MEMBER_BYTES 32

static inline void count_promise(struct state *state)
{
    const struct root *root = state->root;
    struct margins *margins = &state->heap.margins;
    /* Finishing a todo also gives its list a deadline, if that has none. */
    margins->finish_bytes = state->heap.unfinished * ENDING_BYTES +
                            (uint64_t)root->todos.index.count * DEADLINE_LOOSE_BYTES -
                            (uint64_t)root->todos.deadlines.tree.count * DEADLINE_TIGHT_BYTES;
    margins->upkeep_bytes = (uint64_t)root->wallets.deadlines.tree.count *
                                (DEADLINE_LOOSE_BYTES - DEADLINE_TIGHT_BYTES) +
                            (uint64_t)root->windowed_members * WINDOWED_MEMBER_BYTES;
}

void writer_count_promise(struct state *state)
{
    count_promise(state);
}

static void evict_if_short(struct call *call)
{
    if (!heap_is_short(&call->writer->state.heap))
        return;
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->evict)
            state_domains[i]->evict(call);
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

static hotshelf_status find_room(struct call *call, enum heap_need need)
{
    struct heap *heap = &call->writer->state.heap;
    count_promise(&call->writer->state);
    int error = heap_reserve(heap, need);
    if (error == -ENOMEM)
        return REFUSE(call, HOTSHELF_OOM, "memory is full: --memory is %zuM",
                      (heap->segment.size - heap->segment.headroom) / MIB);
    if (error)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "one step may rewrite %" PRIu64 " MiB of memory; send fewer items at a time",
                      heap->undo.size / 2 / MIB);
    return log_room(&call->writer->log) < WRITER_STEP_LOG_BYTES ? refuse_to_log(call) : HOTSHELF_OK;
}

hotshelf_status writer_step(struct call *call, enum heap_need need)
{
    hotshelf_status status = find_room(call, need);
    if (status) {
        call->writer->exhausted.status = status;
        call->writer->exhausted.refusal = *call->refusal;
        return status;
    }
    if (call->now_ms > call->root->time_ms)
        writer_add(call, &clock_moved, &(struct clock_moved){call->now_ms});
    if (margins_need_evicts(need))
        evict_if_short(call);
    return HOTSHELF_OK;
}

void writer_evict(struct call *call)
{
    struct writer *writer = call->writer;
    if (heap_reserve(&writer->state.heap, HEAP_FREE) == 0 &&
        log_room(&writer->log) >= FACT_SIZE_MAX)
        evict_if_short(call);
}

void writer_add(struct call *call, const struct fact_type *type, const void *fact)
{
    struct writer *writer = call->writer;
    INVARIANT(writer->state.fact_types[type->code] == type); /* it is in its domain's `facts` */
    uint8_t *end = log_end(&writer->log);
    writer->state.applying = (struct bytes){(const char *)end, fact_encode(type, fact, end)};
    writer->log.open_size += writer->state.applying.size;
    writer->emitted = true;
    writer->effort++;
    bool applied = type->apply(&writer->state, fact);
    INVARIANT(applied);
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
    if (keep) {
        heap_keep(&writer->state.heap);
        return;
    }
    heap_roll_back(&writer->state.heap, savepoint.heap);
    if (writer->log.open_size != savepoint.log_size)
        state_forget(&writer->state, savepoint.undo_position);
    writer->log.open_size = savepoint.log_size;
}
