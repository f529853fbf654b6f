#include "engine/domains/coupon/tasks/scope_builder.h"

#include "engine/core/writer.h"
#include "engine/domains/coupon/model/scope_facts.h"
#include "engine/tasks/future.h"

#include <stdlib.h>

#define AT_ONCE 256 /* names to file, or stores to unfile; more go to the background */
#define PRODUCT_WORK (TASK_FACT_WORK / 4)

static hotshelf_status advance(struct call *call, struct publish_progress *progress,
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

/* The spare of a coupon, dropped or not. Null if there is none. */
static const struct coupon_scope *spare_of(struct call *call, struct bytes name)
{
    shm_ref ref = index_find(call->view, &call->root->coupons, name);
    const struct coupon *coupon = ref ? view_peek(call->view, ref) : NULL;
    return coupon && coupon->spare ? view_peek(call->view, coupon->spare) : NULL;
}

static hotshelf_status shed(struct call *call, struct bytes coupon,
                            const struct coupon_scope *spare)
{
    struct heap *heap = &call->writer->state.heap;
    struct scope_change fact = {coupon};
    if (spare->stores.count > 0)
        fact.store =
            text_at(heap_peek(heap, index_any(heap, &spare->stores)), sizeof(struct store));
    return writer_emit(call, HEAP_DELETE, &scope_shed, &fact);
}

hotshelf_status publish_shed_if_short(struct call *call, struct bytes coupon)
{
    const struct coupon_scope *spare = spare_of(call, coupon);
    /* An EXEC could never get past waiting for work that it has itself made. */
    if (spare && spare->stores.count > AT_ONCE && call->request->wait)
        return HOTSHELF_OK;
    hotshelf_status status = HOTSHELF_OK;
    for (; spare && !status; spare = spare_of(call, coupon))
        status = shed(call, coupon, spare);
    return status;
}

/* The oldest for that coupon or, with UNSET, for any. */
static struct future *running_job(struct writer *writer, int64_t serial)
{
    return future_find_running(writer->futures, &publish_task, serial);
}

static int64_t next_due_ms(struct writer *writer)
{
    return running_job(writer, UNSET) || coupon_lists_of(&writer->state)->unsettled.tree.count > 0
               ? 0
               : UNSET;
}

/* A coupon whose spare no future is filling: an old scope, or a new one that failed or was cut off.
 */
static const struct coupon *find_leftover(struct call *call, const struct future *future)
{
    const struct deadline_index *unsettled = &coupon_lists_of(&call->writer->state)->unsettled;
    for (uint32_t rank = 0; rank < unsettled->tree.count; rank++) {
        const struct coupon *coupon =
            view_peek(call->view, deadline_index_at(call->view, unsettled, rank).record);
        if (!future || future->number != coupon->serial)
            return coupon;
    }
    return NULL;
}

static hotshelf_status run_due(struct call *call, struct budget *budget)
{
    struct future *future = running_job(call->writer, UNSET);
    const struct coupon *leftover = find_leftover(call, future);
    if (leftover) {
        budget->spent += TASK_FACT_WORK;
        hotshelf_status status =
            shed(call, coupon_name(leftover), view_peek(call->view, leftover->spare));
        if (!leftover->spare)
            future_complete(call->writer, NULL);
        return status;
    }
    struct publish_progress *progress = future->progress;
    future->status = advance(call, progress, budget);
    if (future->status)
        future->refusal = *call->refusal;
    if (future->status || progress->finished)
        future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task publish_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = run_due,
    .completes_futures = true,
};

hotshelf_status publish_await(struct call *call, const struct coupon *coupon)
{
    return coupon->spare || running_job(call->writer, coupon->serial) ? future_await(call)
                                                                      : HOTSHELF_OK;
}

bool scope_builder_is_running(struct writer *writer, const struct coupon *coupon)
{
    return running_job(writer, coupon->serial) != NULL;
}

hotshelf_status scope_builder_start(struct call *call, const struct coupon *coupon,
                                    struct publish_progress *progress)
{
    if (progress->count > AT_ONCE && call->request->wait)
        return future_start(call, &publish_task, coupon->serial, progress) ? future_await(call)
                                                                           : HOTSHELF_OOM;
    hotshelf_status status = HOTSHELF_OK;
    for (struct budget budget = BUDGET_UNLIMITED; !status && !progress->finished;)
        status = advance(call, progress, &budget);
    if (!status)
        status = publish_shed_if_short(call, progress->coupon);
    free(progress);
    return status;
}
