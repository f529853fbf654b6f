#include "engine/domains/coupon/model/blocks.h"

#include "engine/domains/coupon/model/coupon_rows.h"

#include <inttypes.h>

int64_t blocks_stored_until_ms(struct view *view, const struct packed_lists *blocks,
                               struct bytes user)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, view, blocks, user);
    const struct block *block = packed_list_next(&cursor);
    return block ? block->until_ms : 0;
}

hotshelf_status blocks_refuse(struct call *call, struct bytes user)
{
    const struct coupon_lists *lists = view_peek(call->view, call->root->coupon_lists);
    int64_t until_ms = blocks_stored_until_ms(call->view, &lists->blocks, user);
    return until_ms == UNSET
               ? REFUSE(call, HOTSHELF_BLOCKED, "user %s is blocked", QUOTE(user))
               : REFUSE(call, HOTSHELF_BLOCKED, "user %s is blocked until %" PRId64 " (%s)",
                        QUOTE(user), until_ms, date_text(until_ms).text);
}

static bool apply_blocked(struct state *state, const void *data)
{
    const struct user_blocked *fact = data;
    struct heap *heap = &state->heap;
    struct packed_lists *blocks = &coupon_edit_lists(state)->blocks;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, blocks, fact->user);
    struct block *block = packed_list_next(&cursor)
                              ? packed_list_edit(heap, cursor.place)
                              : packed_list_append(heap, blocks, fact->user, sizeof *block, NULL);
    block->until_ms = fact->until_ms;
    block_note_change(state, fact->user, fact->until_ms, false);
    return packed_list_set_deadline(heap, blocks, fact->user, fact->until_ms);
}

static const struct fact_field blocked_fields[] = {
    FACT_NAME(struct user_blocked, user),
    FACT_OPTIONAL(struct user_blocked, until_ms, 1, TIME_MAX_MS),
};

const struct fact_type user_blocked = {
    .code = 0x67,
    FIELDS(blocked_fields),
    .apply = apply_blocked,
};

static bool apply_unblocked(struct state *state, const void *data)
{
    const struct user_blocked *fact = data;
    struct packed_lists *blocks = &coupon_edit_lists(state)->blocks;
    int64_t until_ms = blocks_stored_until_ms(&state->heap.latest, blocks, fact->user);
    if (fact->is_erased != 1)
        block_note_change(state, fact->user, until_ms, true);
    packed_list_drop(&state->heap, blocks, fact->user);
    return true;
}

static const struct fact_field unblocked_fields[] = {
    FACT_NAME(struct user_blocked, user),
    FACT_OPTIONAL(struct user_blocked, is_erased, 0, 1),
};

const struct fact_type user_unblocked = {
    .code = 0x68,
    FIELDS(unblocked_fields),
    .apply = apply_unblocked,
};
