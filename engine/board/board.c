#include "engine/board/board.h"

void board_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    root->boards.name_offset = sizeof(struct board);
}

const struct board *board_find(struct view *view, const struct root *root, struct bytes name,
                               struct board *copy)
{
    shm_ref ref = index_find(view, &root->boards, name);
    return ref ? view_fetch(view, ref, sizeof *copy, copy) : NULL;
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct board_defined *fact = data;
    bool added;
    struct board *board =
        index_upsert(&state->heap, &state_edit_root(state)->boards, fact->board, &added);
    if (board->ranking.order.count > 0)
        return board->order == fact->order && board->ties == fact->ties &&
               board->scale == fact->scale;
    board->order = (uint8_t)fact->order;
    board->ties = (uint8_t)fact->ties;
    board->scale = (uint8_t)fact->scale;
    ranking_init(&board->ranking,
                 fact->ties == BOARD_TIES_MEMBER ? TREE_TIES_BY_NAME : TREE_TIES_BY_NUMBER);
    return true;
}

static const struct fact_field defined_fields[] = {
    FACT_NAME(struct board_defined, board),
    FACT_NUMBER(struct board_defined, order, 0, BOARD_ASCENDING),
    FACT_NUMBER(struct board_defined, ties, 0, BOARD_TIES_SHARED),
    FACT_NUMBER(struct board_defined, scale, 0, SCALE_MAX),
};

const struct fact_type board_defined = {0x30, FIELDS(defined_fields), apply_defined};

static bool apply_scored(struct state *state, const void *data)
{
    const struct board_scored *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = index_find(&heap->latest, &state->root->boards, fact->board);
    if (!ref)
        return false;
    struct board *board = heap_edit(heap, ref);
    if (fact->tie < board_next_tie(board))
        return false;
    ranking_put(
        heap, &board->ranking,
        &(struct tree_key){board_flip(board, fact->score), (uint64_t)fact->tie, fact->member});
    return true;
}

static const struct fact_field scored_fields[] = {
    FACT_NAME(struct board_scored, board),
    FACT_NAME(struct board_scored, member),
    FACT_NUMBER(struct board_scored, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct board_scored, tie, 1, INT64_MAX - 1),
};

const struct fact_type board_scored = {0x31, FIELDS(scored_fields), apply_scored};

static void check_board(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    const struct board *board = text_claim(audit, ref, sizeof *board);
    if (board)
        ranking_check(audit, &board->ranking);
}

void board_check(struct audit *audit, const struct root *root)
{
    index_check(audit, &root->boards, check_board, NULL);
}
