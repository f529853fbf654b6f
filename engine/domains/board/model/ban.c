#include "engine/domains/board/model/ban.h"

#include "engine/domains/board/model/board_rows.h"

static bool apply_changed(struct state *state, const void *data)
{
    const struct ban_changed *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    shm_ref ref = board ? index_find(&heap->latest, &board->banned, fact->member) : 0;
    if (!board || (ref != 0) == fact->is_banned)
        return false;
    struct index *banned = &board_edit(heap, board)->banned;
    if (ref) {
        index_remove(heap, banned, fact->member, ref);
        heap_free(heap, ref);
    } else {
        index_upsert(heap, banned, fact->member, &(bool){0});
    }
    if (fact->is_erased != 1)
        ban_note_change(state, board, fact->member, fact->is_banned);
    return true;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct ban_changed, board),
    FACT_NAME(struct ban_changed, member),
    FACT_NUMBER(struct ban_changed, is_banned, 0, 1),
    FACT_OPTIONAL(struct ban_changed, is_erased, 0, 1),
};

const struct fact_type ban_changed = {
    .code = 0x03,
    FIELDS(changed_fields),
    .apply = apply_changed,
};
