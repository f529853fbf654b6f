#include "engine/domains/board/model/freeze.h"

struct frozen_score frozen_score_of(struct view *view, const struct ranking *rows, shm_ref record)
{
    struct frozen_score copy;
    return *(const struct frozen_score *)view_fetch_at(view, record, ranking_own_offset(rows),
                                                       sizeof copy, &copy);
}

struct frozen_row_added frozen_row(struct view *view, const struct board *board, shm_ref record)
{
    const struct ranking *rows = view_peek(view, board->frozen);
    struct tree_key key = ranking_peek_key(view, rows, record);
    struct frozen_score pinned = frozen_score_of(view, rows, record);
    return (struct frozen_row_added){.board = board_name(board),
                                     .member = key.name,
                                     .rank = key.score,
                                     .score = pinned.score,
                                     .scale = pinned.scale,
                                     .is_nullable = pinned.is_nullable ? 1 : UNSET};
}

bool frozen_has(struct view *view, const struct board *board, struct bytes member)
{
    return board->frozen &&
           ranking_find(view, view_peek(view, board->frozen), member, &(struct ranking_member){0});
}

void frozen_free_lazily(struct heap *heap, const struct board *board)
{
    if (board->frozen) {
        ranking_free_lazily(heap, heap_peek(heap, board->frozen));
        heap_free(heap, board->frozen);
    }
}

void frozen_check(struct audit *audit, const struct board *board)
{
    const struct ranking *rows =
        board->frozen ? audit_claim(audit, board->frozen, sizeof *rows) : NULL;
    if (rows)
        ranking_check(audit, rows);
}

static bool remove_row(struct heap *heap, const struct board *board, struct bytes name)
{
    struct ranking_member member;
    if (!board->frozen ||
        !ranking_find(&heap->latest, heap_peek(heap, board->frozen), name, &member))
        return false;
    ranking_remove(heap, heap_edit(heap, board->frozen), &member);
    return true;
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct freeze_changed *fact = data;
    struct heap *heap = &state->heap;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    if (fact->member.data)
        return fact->frozen && remove_row(heap, found, fact->member);
    struct board *board = board_edit(heap, found);
    frozen_free_lazily(heap, board);
    board->frozen = 0;
    if (fact->frozen)
        ranking_init(heap_alloc(heap, sizeof(struct ranking), &board->frozen), TREE_TIES_BY_NUMBER,
                     sizeof(struct frozen_score));
    return true;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct freeze_changed, board),
    FACT_NUMBER(struct freeze_changed, frozen, 0, 1),
    FACT_OPTIONAL_NAME(struct freeze_changed, member),
};

const struct fact_type freeze_changed = {
    .code = 0x3d,
    FIELDS(changed_fields),
    .apply = apply_changed,
};

static bool apply_row_added(struct state *state, const void *data)
{
    const struct frozen_row_added *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board || !board->frozen || frozen_has(&heap->latest, board, fact->member))
        return false;
    struct ranking *rows = heap_edit(heap, board->frozen);
    struct ranking_member member = {0};
    ranking_put(heap, rows, &member,
                &(struct tree_key){fact->rank, rows->order.highest_number + 1, fact->member});
    char *record = heap_edit(heap, member.record);
    *(struct frozen_score *)(record + ranking_own_offset(rows)) =
        (struct frozen_score){fact->score, (uint8_t)fact->scale, fact->is_nullable != UNSET};
    return true;
}

static const struct fact_field row_added_fields[] = {
    FACT_NAME(struct frozen_row_added, board),
    FACT_NAME(struct frozen_row_added, member),
    FACT_NUMBER(struct frozen_row_added, rank, 1, UINT32_MAX),
    FACT_NUMBER(struct frozen_row_added, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct frozen_row_added, scale, 0, SCALE_MAX),
    FACT_OPTIONAL(struct frozen_row_added, is_nullable, 1, 1),
};

const struct fact_type frozen_row_added = {
    .code = 0x3e,
    FIELDS(row_added_fields),
    .apply = apply_row_added,
};
