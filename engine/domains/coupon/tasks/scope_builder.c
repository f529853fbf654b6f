#include "engine/domains/coupon/tasks/scope_builder.h"

#include "engine/core/writer.h"
#include "engine/domains/coupon/model/scope_facts.h"
#include "engine/sharding/sharding.h"
#include "engine/tasks/future.h"

#include <stdlib.h>

#define AT_ONCE 256 /* names to add, or stores to remove; more go to the background */
#define PRODUCT_WORK (TASK_FACT_WORK / 4)

static hotshelf_status advance(struct call *call, struct scope_progress *progress,
                               struct budget *budget)
{
    bool is_product = progress->done >= progress->stores;
    budget->spent += is_product ? PRODUCT_WORK : TASK_FACT_WORK;
    if (!progress->begun) {
        progress->begun = true;
        return writer_emit(call, HEAP_GROW, &scope_begun,
                           &(struct scope_begun){progress->coupon, progress->all_products});
    }
    if (progress->done == progress->count) {
        progress->finished = true;
        return writer_emit(call, HEAP_UPKEEP, &scope_swapped,
                           &(struct coupon_named){progress->coupon});
    }
    struct scope_change fact = {progress->coupon};
    *(is_product ? &fact.product : &fact.store) = progress->names[progress->done++];
    return writer_emit(call, HEAP_GROW, &scope_listed, &fact);
}

/* The staged scope of a coupon, dropped or not. Null if there is none. */
static const struct coupon_scope *staged_scope_of(struct call *call, struct bytes name)
{
    shm_ref ref = index_find(call->view, &call->root->coupons, name);
    const struct coupon *coupon = ref ? view_peek(call->view, ref) : NULL;
    return coupon && coupon->staged_scope ? view_peek(call->view, coupon->staged_scope) : NULL;
}

static hotshelf_status trim(struct call *call, struct bytes coupon,
                            const struct coupon_scope *staged)
{
    struct heap *heap = &call->writer->state.heap;
    struct scope_change fact = {coupon};
    if (staged->stores.count > 0)
        fact.store =
            text_at(heap_peek(heap, index_any(heap, &staged->stores)), sizeof(struct store));
    return writer_emit(call, HEAP_DELETE, &scope_trimmed, &fact);
}

hotshelf_status scope_builder_remove_if_short(struct call *call, struct bytes coupon)
{
    const struct coupon_scope *staged = staged_scope_of(call, coupon);
    /* Inside an EXEC it must go now, or a later command there would wait for it for ever. */
    if (staged && staged->stores.count > AT_ONCE && call->request->wait)
        return HOTSHELF_OK;
    hotshelf_status status = HOTSHELF_OK;
    for (; staged && !status; staged = staged_scope_of(call, coupon))
        status = trim(call, coupon, staged);
    return status;
}

/* The oldest unfinished future for that coupon or, with UNSET, for any. */
static struct future *running_future(struct writer *writer, int64_t serial)
{
    return future_find_running(writer->futures, &scope_builder_task, serial);
}

/*
 * A coupon whose staged scope is to be removed, as no future is building it and the catalog is not
 * sending it: an old scope, or a new one that failed or was cut off by a restart.
 */
static const struct coupon *find_leftover(struct writer *writer, const struct future *future)
{
    struct state *state = &writer->state;
    const struct deadline_index *staging = &coupon_lists_of(state)->staging;
    uint32_t copied = state->sharding ? state->sharding->scope_copy.serial : 0;
    for (uint32_t rank = 0; rank < staging->tree.count; rank++) {
        const struct coupon *coupon =
            heap_peek(&state->heap, deadline_index_at(&state->heap.latest, staging, rank).record);
        if ((!future || future->number != coupon->serial) && coupon->serial != copied)
            return coupon;
    }
    return NULL;
}

static int64_t next_due_ms(struct writer *writer)
{
    return running_future(writer, UNSET) || find_leftover(writer, NULL) ? 0 : UNSET;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct future *future = running_future(call->writer, UNSET);
    const struct coupon *leftover = find_leftover(call->writer, future);
    if (leftover) {
        budget->spent += TASK_FACT_WORK;
        hotshelf_status status =
            trim(call, coupon_name(leftover), view_peek(call->view, leftover->staged_scope));
        if (!leftover->staged_scope)
            future_complete(call->writer, NULL);
        return status;
    }
    struct scope_progress *progress = future->progress;
    future->status = advance(call, progress, budget);
    if (future->status)
        future->refusal = *call->refusal;
    if (future->status || progress->finished)
        future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task scope_builder_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
    .completes_futures = true,
};

hotshelf_status scope_builder_await(struct call *call, const struct coupon *coupon)
{
    return coupon->staged_scope || running_future(call->writer, coupon->serial) ? future_await(call)
                                                                                : HOTSHELF_OK;
}

bool scope_builder_is_running(struct writer *writer, const struct coupon *coupon)
{
    return running_future(writer, coupon->serial) != NULL;
}

hotshelf_status scope_builder_start(struct call *call, const struct coupon *coupon,
                                    struct scope_progress *progress)
{
    if (progress->count > AT_ONCE && call->request->wait)
        return future_start(call, &scope_builder_task, coupon->serial, progress)
                   ? future_await(call)
                   : HOTSHELF_OOM;
    hotshelf_status status = HOTSHELF_OK;
    for (struct budget budget = BUDGET_UNLIMITED; !status && !progress->finished;)
        status = advance(call, progress, &budget);
    if (!status)
        status = scope_builder_remove_if_short(call, progress->coupon);
    free(progress);
    return status;
}
