#include "engine/domains/board/storage/board_memory.h"

#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/rerank.h"

/* A window's step moves a member in its ranking, its group and the deadlines, all full at worst. */
#define WINDOWED_MEMBER_BYTES 32

void board_promise(const struct state *state, struct margins *margins)
{
    margins->upkeep_bytes += (uint64_t)state->root->windowed_members * WINDOWED_MEMBER_BYTES;
}

static void defrag_period(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct board *board = context;
    shm_ref old = defrag_move(walk, link);
    if (old && old == board->current)
        defrag_set(walk, &board->current, *link);
    period_defrag(walk, heap_peek(walk->heap, *link));
}

static void defrag_definitions(struct defrag_walk *walk, const struct board *board)
{
    schema_defrag(walk, &board->schema);
    scoring_defrag(walk, &board->settings.scoring);
    if (board->rerank) {
        const struct rerank *rerank = heap_peek(walk->heap, board->rerank);
        schema_defrag(walk, &rerank->schema);
        scoring_defrag(walk, &rerank->settings.scoring);
    }
}

static void defrag_board(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct board_lists *lists = context;
    struct heap *heap = walk->heap;
    shm_ref old = defrag_move(walk, link);
    const struct board *board = heap_peek(heap, *link);
    if (old) {
        tree_replace(heap, &lists->by_name, &(struct tree_key){.name = board_name(board)}, old,
                     *link);
        for (size_t task = 0; task < BOARD_TASKS; task++)
            deadline_index_replace(heap, &lists->deadlines[task], board->deadlines[task], old,
                                   *link);
    }
    const shm_ref *const parts[] = {&board->rerank, &board->frozen, &board->staging,
                                    &board->null_upgrade};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        defrag_move(walk, parts[i]);
    defrag_definitions(walk, board);
    index_defrag(walk, &board->producers, defrag_plain_record, NULL);
    index_defrag(walk, &board->banned, defrag_plain_record, NULL);
    index_defrag(walk, &board->carried, defrag_plain_record, NULL);
    tree_defrag_with_items(walk, &board->periods, defrag_period, (void *)board);
    if (board->frozen) { /* these two last, since they come and go */
        const struct frozen *frozen = heap_peek(heap, board->frozen);
        schema_defrag(walk, &frozen->schema);
        standings_defrag(walk, &frozen->standings);
    }
    if (board->staging)
        period_defrag(walk, heap_peek(heap, board->staging));
}

void board_defrag(struct defrag_walk *walk, struct state *state)
{
    defrag_move(walk, &state->root->board_lists);
    const struct board_lists *lists = heap_peek(walk->heap, state->root->board_lists);
    tree_defrag(walk, &lists->by_name);
    for (size_t task = 0; task < BOARD_TASKS; task++)
        tree_defrag(walk, &lists->deadlines[task].tree);
    index_defrag(walk, &state->root->boards, defrag_board, (void *)lists);
}
