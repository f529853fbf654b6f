#include "engine/domains/coupon/tasks/wallet_sweep.h"

#include "engine/core/writer.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/wallet_facts.h"

#define SWEEP_LOOKAHEAD 3 /* wallets; one comes from memory while those before it are swept */
#define SWEEP_PREFETCH 248
#define TALLY_SEARCH_STRIDE 8 /* entries passed over for one unit of work */
#define REVIEW_WALLET_WORK 32
#define REVIEW_BACKLOG 128 /* wallets that are due, at which it waits for the sweep */

static bool is_due(struct call *call, const struct packed_list_place *place, int64_t until_ms)
{
    const struct grant *grant = packed_list_peek(&call->writer->state.heap, *place);
    if (grant->entry.state == WALLET_TALLY)
        return false;
    struct grant_life life = grant_stored(call->view, grant);
    return grant_due_ms(&life) <= until_ms;
}

void sweep_pass(struct call *call, struct bytes user, const struct packed_list_place *place,
                int64_t until_ms)
{
    struct heap *heap = &call->writer->state.heap;
    while (is_due(call, place, until_ms)) {
        struct grant_changed fact = {wallet_record(heap, user, packed_list_peek(heap, *place)),
                                     .place = place};
        fact.cause = grant_pass(&fact.record.life);
        writer_add(call, &grant_changed, &fact);
    }
}

hotshelf_status sweep_catch_up(struct call *call, struct bytes user,
                               const struct packed_list_place *place, int64_t until_ms)
{
    if (!is_due(call, place, until_ms))
        return HOTSHELF_OK;
    hotshelf_status status = writer_step(call, HEAP_UPKEEP);
    if (!status)
        sweep_pass(call, user, place, until_ms);
    return status;
}

static int64_t sweep_due_ms(struct writer *writer)
{
    return deadline_index_at(&writer->state.heap.latest, &writer->state.root->wallets.deadlines, 0)
        .time;
}

/* A step of the sweep of one wallet. */
struct sweeping {
    struct packed_list_cursor cursor;
    struct packed_list_place tally;
    struct wallet_swept swept;
    int64_t until_ms;
};

static hotshelf_status sweep_entry(struct call *call, struct sweeping *sweeping,
                                   struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    struct packed_list_cursor *cursor = &sweeping->cursor;
    const struct grant *grant = packed_list_peek(heap, cursor->place);
    struct bytes user = sweeping->swept.user;
    int64_t due_ms = wallet_entry_due_ms(heap, &grant->entry);
    if (due_ms <= sweeping->until_ms) {
        budget->spent += TASK_FACT_WORK;
        hotshelf_status status = sweep_catch_up(call, user, &cursor->place, sweeping->until_ms);
        if (status)
            return status;
        due_ms = wallet_entry_due_ms(heap, &grant->entry);
    }
    if (due_ms > sweeping->until_ms) {
        sweeping->swept.next_ms = MIN(sweeping->swept.next_ms, due_ms);
        return HOTSHELF_OK;
    }
    const struct wallet_entry *tally = packed_list_peek(heap, sweeping->tally);
    if (!sweeping->tally.part || tally->coupon != grant->entry.coupon)
        budget->spent += cursor->entries / TALLY_SEARCH_STRIDE;
    int64_t id = grant->entry.state == WALLET_TALLY ? UNSET : uint48_value(grant->id);
    return writer_emit(call, HEAP_DELETE, &wallet_pruned,
                       &(struct wallet_pruned){user, id, cursor, &sweeping->tally});
}

/* Takes only what is due at the deadline's own time, so that events come in order of deadline. */
static hotshelf_status sweep(struct call *call, struct budget *budget)
{
    const struct deadline_index *deadlines = &call->root->wallets.deadlines;
    struct deadline deadline = deadline_index_at(call->view, deadlines, 0);
    view_prefetch(call->view, deadline_index_at(call->view, deadlines, SWEEP_LOOKAHEAD).record,
                  SWEEP_PREFETCH);
    struct sweeping sweeping;
    packed_list_open_at(&sweeping.cursor, call->view, deadline.record);
    sweeping.swept =
        (struct wallet_swept){packed_list_name(&call->writer->state.heap, deadline.record), UNSET};
    sweeping.tally = (struct packed_list_place){0};
    sweeping.until_ms = deadline.time;
    /* Passing over what is not due must not use up the slice, or a long wallet would never end. */
    size_t work_max = budget->spent + TASK_SLICE_WORK;
    while (packed_list_next(&sweeping.cursor)) {
        hotshelf_status status = sweep_entry(call, &sweeping, budget);
        if (status || sweeping.cursor.entries == 0 || budget->spent >= work_max)
            return status;
    }
    budget->spent += sweeping.cursor.entries + TASK_FACT_WORK;
    return writer_emit(call, HEAP_UPKEEP, &wallet_swept, &sweeping.swept);
}

const struct task sweep_task = {
    .priority = TASK_NORMAL,
    .due_ms = sweep_due_ms,
    .step = sweep,
};

/* What it finds is overdue, and goes ahead of real deadlines, so it must not outrun the sweep. */
static int64_t review_due_ms(struct writer *writer)
{
    struct state *state = &writer->state;
    const struct coupon_lists *lists = coupon_lists_of(state);
    if (lists->reviews_done == lists->reviews_wanted)
        return UNSET;
    struct deadline deadline =
        deadline_index_at(&state->heap.latest, &state->root->wallets.deadlines, REVIEW_BACKLOG);
    return deadline.time <= state->root->time_ms ? UNSET : 0;
}

struct review {
    struct call *call;
    struct budget *budget;
    hotshelf_status status;
};

static void review_wallet(shm_ref wallet, void *context)
{
    struct review *review = context;
    struct heap *heap = &review->call->writer->state.heap;
    struct wallet_swept swept = {packed_list_name(heap, wallet), UNSET};
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, wallet);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));) {
        int64_t due_ms = wallet_entry_due_ms(heap, entry);
        swept.next_ms = MIN(swept.next_ms, due_ms);
    }
    review->budget->spent += REVIEW_WALLET_WORK + cursor.entries;
    if (swept.next_ms < packed_list_deadline(heap, wallet) && !review->status) {
        review->budget->spent += TASK_FACT_WORK;
        review->status = writer_emit(review->call, HEAP_DELETE, &wallet_swept, &swept);
    }
}

/* Its place is in the segment so that it rolls back with the facts. A restart begins again. */
static hotshelf_status review(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    struct review review = {call, budget, writer_step(call, HEAP_FREE)};
    if (review.status)
        return review.status;
    struct coupon_lists *lists = coupon_edit_lists(state);
    if (lists->review_cursor == 0)
        lists->review_number = lists->reviews_wanted;
    budget->spent++;
    uint32_t next = index_scan(call->view, &call->root->wallets.index, lists->review_cursor,
                               review_wallet, &review);
    if (!review.status && next == 0)
        review.status = writer_emit(call, HEAP_FREE, &wallets_reviewed,
                                    &(struct wallets_reviewed){lists->review_number});
    if (!review.status)
        lists->review_cursor = next;
    return review.status;
}

const struct task sweep_review_task = {
    .priority = TASK_NORMAL,
    .due_ms = review_due_ms,
    .step = review,
};
