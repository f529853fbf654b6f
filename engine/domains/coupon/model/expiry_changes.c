#include "engine/domains/coupon/model/expiry_changes.h"

#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/escrow.h"

bool expiry_changes_add(struct state *state, shm_ref ref, const struct expiry_change *change,
                        int64_t rescan)
{
    struct heap *heap = &state->heap;
    struct coupon_expiry *expiry = &((struct coupon *)heap_edit(heap, ref))->expiry;
    if (expiry->pending == EXPIRY_CHANGES_MAX)
        return false;
    struct expiry_changes *changes = expiry->changes
                                         ? heap_edit(heap, expiry->changes)
                                         : heap_alloc(heap, sizeof *changes, &expiry->changes);
    deadline_index_move(heap, &coupon_edit_lists(state)->redating, ref,
                        expiry->pending ? changes->rescan : DEADLINE_NEVER, rescan);
    changes->rescan = rescan;
    changes->each[expiry->pending++] = *change;
    expiry->generation = (uint8_t)((expiry->generation + 1) % EXPIRY_GENERATIONS);
    coupon_summary_refresh(heap, ref);
    return true;
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct expiry_changed *fact = data;
    shm_ref ref = coupon_find(&state->heap.latest, state->root, fact->coupon);
    if (!ref)
        return false;
    coupon_ask_for_rescan(state);
    bool fits =
        expiry_changes_add(state, ref, &fact->change, coupon_lists_of(state)->rescans_wanted);
    coupon_note_change(state, ref);
    escrow_note_expired(state, ref, fact->change.expires_ms);
    return fits;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct expiry_changed, coupon),
    FACT_NUMBER(struct expiry_changed, change.at_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct expiry_changed, change.expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct expiry_changed, change.departed_ms, -1, TIME_MAX_MS),
};

const struct fact_type expiry_changed = {
    .code = 0x65,
    FIELDS(changed_fields),
    .apply = apply_changed,
};

static bool apply_settled(struct state *state, const void *data)
{
    struct heap *heap = &state->heap;
    shm_ref ref =
        coupon_find_serial(state, (uint32_t)((const struct expiry_settled *)data)->serial);
    struct coupon *coupon = ref ? heap_edit(heap, ref) : NULL;
    if (!coupon || !coupon->expiry.changes)
        return false;
    const struct expiry_changes *changes = heap_peek(heap, coupon->expiry.changes);
    deadline_index_move(heap, &coupon_edit_lists(state)->redating, ref, changes->rescan,
                        DEADLINE_NEVER);
    heap_free(heap, coupon->expiry.changes);
    coupon->expiry = (struct coupon_expiry){.generation = coupon->expiry.generation};
    coupon_summary_refresh(heap, ref);
    if (!coupon->dropped)
        coupon_note_change(state, ref);
    coupon_free_if_unused(state, ref);
    return true;
}

static const struct fact_field settled_fields[] = {
    FACT_NUMBER(struct expiry_settled, serial, 1, UINT32_MAX),
};

const struct fact_type expiry_settled = {
    .code = 0x66,
    FIELDS(settled_fields),
    .apply = apply_settled,
};
