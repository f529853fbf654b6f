#include "engine/domains/coupon/tasks/wallet_sweep.h"

#include "engine/core/shard.h"
#include "engine/core/writer.h"
#include "engine/domains/coupon/model/expiry_changes.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/wallet_facts.h"
#include "engine/tasks/future.h"

#define SWEEP_LOOKAHEAD 3 /* how many wallets ahead to prefetch */
#define SWEEP_PREFETCH 248
#define COUNTS_SEARCH_STRIDE 8 /* entries passed over for one unit of work */
#define RESCAN_WALLET_WORK 32
#define RESCAN_BACKLOG 128 /* overdue wallets at which a rescan waits for the sweep */

static bool is_due(struct call *call, const struct packed_list_place *place, int64_t until_ms)
{
    const struct grant *grant = packed_list_peek(&call->writer->state.heap, *place);
    if (grant->entry.state >= WALLET_FORGOTTEN)
        return false;
    struct grant_life life = grant_stored(call->view, grant);
    return grant_due_ms(&life) <= until_ms;
}

void sweep_catch_up_in_step(struct call *call, struct bytes user,
                            const struct packed_list_place *place, int64_t until_ms)
{
    struct heap *heap = &call->writer->state.heap;
    while (is_due(call, place, until_ms)) {
        struct grant_changed fact = {
            grant_record_stored(heap, user, packed_list_peek(heap, *place)), .place = place};
        fact.cause = grant_apply_due(&fact.record.life);
        writer_add(call, &grant_changed, &fact);
    }
}

/* Stores the changes of expiry that a grant is behind, each after what was due before it. */
static hotshelf_status take_in_changes(struct call *call, struct bytes user,
                                       const struct packed_list_place *place)
{
    struct heap *heap = &call->writer->state.heap;
    const struct grant *grant = packed_list_peek(heap, *place);
    const struct coupon_expiry *expiry =
        &((const struct coupon *)heap_peek(heap, grant->entry.coupon))->expiry;
    for (uint32_t behind;
         expiry->pending && (behind = grant_changes_behind(&grant->entry, expiry));) {
        const struct expiry_changes *changes = heap_peek(heap, expiry->changes);
        const struct expiry_change *change = &changes->each[expiry->pending - behind];
        hotshelf_status status = writer_step(call, HEAP_UPKEEP);
        if (status)
            return status;
        sweep_catch_up_in_step(call, user, place, change->at_ms);
        struct grant_changed fact = {grant_record_stored(heap, user, grant), .place = place};
        fact.cause = grant_apply_change(&fact.record.life, change);
        writer_add(call, &grant_changed, &fact);
    }
    return HOTSHELF_OK;
}

hotshelf_status sweep_catch_up(struct call *call, struct bytes user,
                               const struct packed_list_place *place, int64_t until_ms)
{
    hotshelf_status status = take_in_changes(call, user, place);
    if (status || !is_due(call, place, until_ms))
        return status;
    status = writer_step(call, HEAP_UPKEEP);
    if (!status)
        sweep_catch_up_in_step(call, user, place, until_ms);
    return status;
}

static struct deadline deadline_at(struct state *state, uint32_t rank)
{
    const struct packed_lists *wallets = &state->root->wallets;
    return deadline_index_at(&state->heap.latest, &wallets->deadlines,
                             shard_count_parked(state, wallets) + rank);
}

static int64_t sweep_due_ms(struct writer *writer)
{
    int64_t due_ms = deadline_at(&writer->state, 0).time;
    return MAX(due_ms, 0);
}

/* A step of the sweep of one wallet. */
struct sweeping {
    shm_ref wallet;
    bool is_indexed;
    struct packed_list_cursor cursor;
    struct packed_list_place claim_counts;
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
    const struct wallet_entry *claim_counts = packed_list_peek(heap, sweeping->claim_counts);
    if (!sweeping->is_indexed &&
        (!sweeping->claim_counts.part || claim_counts->coupon != grant->entry.coupon))
        budget->spent += cursor->entries / COUNTS_SEARCH_STRIDE;
    bool is_grant = grant->entry.state != WALLET_CLAIM_COUNTS;
    return writer_emit(call, HEAP_DELETE, &wallet_pruned,
                       &(struct wallet_pruned){user, is_grant ? grant->id : UNSET, is_grant,
                                               sweeping->wallet, cursor, &sweeping->claim_counts});
}

/* Sweeps the first part that is due. The wallet stays due until a step finds no such part. */
static hotshelf_status sweep_part(struct call *call, struct sweeping *sweeping,
                                  struct wallet_index *index, struct budget *budget)
{
    shm_ref part = wallet_index_first_due(index, sweeping->until_ms, &sweeping->swept.next_ms);
    budget->spent += TASK_FACT_WORK;
    if (!part)
        return writer_emit(call, HEAP_UPKEEP, &wallet_swept, &sweeping->swept);
    packed_list_skip_to(&sweeping->cursor, part);
    hotshelf_status status = HOTSHELF_OK;
    while (!status && packed_list_next_in_part(&sweeping->cursor))
        status = sweep_entry(call, sweeping, budget);
    return status;
}

/*
 * A wallet that has shrunk is moved only if there is room for new data: the margins are not for
 * that, and the object that it frees may not serve any other size.
 */
static hotshelf_status finish_sweep(struct call *call, const struct sweeping *sweeping)
{
    struct heap *heap = &call->writer->state.heap;
    hotshelf_status status = writer_emit(call, HEAP_UPKEEP, &wallet_swept, &sweeping->swept);
    if (status || !wallet_is_loose(heap, sweeping->wallet) || heap_reserve(heap, HEAP_GROW) != 0)
        return status;
    return writer_emit(call, HEAP_UPKEEP, &wallet_shrunk,
                       &(struct wallet_shrunk){sweeping->swept.user});
}

/* Sweeps one wallet, only up to its own deadline, so that events come in order of deadline. */
static hotshelf_status sweep(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    struct deadline deadline = deadline_at(state, 0);
    struct bytes user = packed_list_name(&state->heap, deadline.record);
    if (!shard_may_change(state, user)) {
        budget->spent += TASK_FACT_WORK;
        return writer_emit(call, HEAP_DELETE, &wallet_swept,
                           &(struct wallet_swept){user, DEADLINE_PARKED});
    }
    view_prefetch(call->view, deadline_at(state, SWEEP_LOOKAHEAD).record, SWEEP_PREFETCH);
    struct sweeping sweeping;
    packed_list_open_at(&sweeping.cursor, call->view, deadline.record);
    sweeping.swept = (struct wallet_swept){user, UNSET};
    sweeping.claim_counts = (struct packed_list_place){0};
    sweeping.until_ms = deadline.time;
    sweeping.wallet = deadline.record;
    struct wallet_index *index = sweeping.cursor.entries >= WALLET_LONG
                                     ? long_wallets_use(&call->writer->state, sweeping.wallet)
                                     : NULL;
    sweeping.is_indexed = index != NULL;
    if (index)
        return sweep_part(call, &sweeping, index, budget);
    /*
     * A step that stops must walk the wallet from its start again, and may have to search it for
     * claim counts again. So a long wallet is allowed a whole slice, however little of `budget` is
     * left, and the entries that are not due are charged only at the end.
     */
    size_t work_max = budget->spent + TASK_SLICE_WORK;
    while (packed_list_next(&sweeping.cursor)) {
        hotshelf_status status = sweep_entry(call, &sweeping, budget);
        if (status || sweeping.cursor.entries == 0 || budget->spent >= work_max)
            return status;
    }
    budget->spent += sweeping.cursor.entries + TASK_FACT_WORK;
    return finish_sweep(call, &sweeping);
}

const struct task wallet_sweep_task = {
    .priority = TASK_NORMAL,
    .due_ms = sweep_due_ms,
    .step = sweep,
};

/* What a rescan finds is overdue and goes ahead of real deadlines, so it waits for the sweep. */
static int64_t rescan_due_ms(struct writer *writer)
{
    struct state *state = &writer->state;
    const struct coupon_lists *lists = coupon_lists_of(state);
    if (lists->rescans_done == lists->rescans_wanted)
        return UNSET;
    return deadline_at(state, RESCAN_BACKLOG).time <= state->root->time_ms ? UNSET : 0;
}

struct rescan {
    struct call *call;
    struct budget *budget;
    hotshelf_status status;
};

static void rescan_wallet(shm_ref wallet, void *context)
{
    struct rescan *rescan = context;
    struct heap *heap = &rescan->call->writer->state.heap;
    struct wallet_swept swept = {packed_list_name(heap, wallet), UNSET};
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, wallet);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));) {
        int64_t due_ms = wallet_entry_due_ms(heap, entry);
        swept.next_ms = MIN(swept.next_ms, due_ms);
    }
    rescan->budget->spent += RESCAN_WALLET_WORK + cursor.entries;
    if (swept.next_ms < packed_list_deadline(heap, wallet) && !rescan->status) {
        rescan->budget->spent += TASK_FACT_WORK;
        rescan->status = writer_emit(rescan->call, HEAP_DELETE, &wallet_swept, &swept);
    }
}

/* The cursor is in the segment so that it rolls back with the facts. A restart begins again. */
static hotshelf_status rescan(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    struct rescan rescan = {call, budget, writer_step(call, HEAP_FREE)};
    if (rescan.status)
        return rescan.status;
    struct coupon_lists *lists = coupon_edit_lists(state);
    if (lists->rescan_cursor == 0)
        lists->rescan_number = lists->rescans_wanted;
    budget->spent++;
    uint32_t next = index_scan(call->view, &call->root->wallets.index, lists->rescan_cursor,
                               rescan_wallet, &rescan);
    if (!rescan.status && next == 0)
        rescan.status = writer_emit(call, HEAP_FREE, &wallets_rescanned,
                                    &(struct wallets_rescanned){lists->rescan_number});
    if (!rescan.status)
        lists->rescan_cursor = next;
    return rescan.status;
}

const struct task wallet_rescan_task = {
    .priority = TASK_NORMAL,
    .due_ms = rescan_due_ms,
    .step = rescan,
};

static struct deadline first_redating(struct state *state)
{
    return deadline_index_at(&state->heap.latest, &coupon_lists_of(state)->redating, 0);
}

/* A rescan makes each wallet that is behind due at time zero, so those go first. */
static int64_t settling_due_ms(struct writer *writer)
{
    const struct coupon_lists *lists = coupon_lists_of(&writer->state);
    return lists->redating.tree.count > 0 &&
                   first_redating(&writer->state).time <= lists->rescans_done &&
                   shard_count_parked(&writer->state, &writer->state.root->wallets) == 0 &&
                   sweep_due_ms(writer) > 0
               ? 0
               : UNSET;
}

static hotshelf_status settle(struct call *call, struct budget *budget)
{
    const struct coupon *coupon =
        view_peek(call->view, first_redating(&call->writer->state).record);
    budget->spent += TASK_FACT_WORK;
    hotshelf_status status =
        writer_emit(call, HEAP_DELETE, &expiry_settled, &(struct expiry_settled){coupon->serial});
    if (!status)
        future_complete(call->writer, NULL); /* a COUPON.EXPIRE may wait for room */
    return status;
}

const struct task expiry_settling_task = {
    .priority = TASK_NORMAL,
    .due_ms = settling_due_ms,
    .step = settle,
};
