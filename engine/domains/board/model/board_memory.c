#include "engine/domains/board/model/board_memory.h"

#include "engine/domains/board/model/period.h"
#include "engine/domains/board/model/rerank.h"

/* A window's step moves a member in its ranking, its group and the deadlines, all full at worst. */
#define WINDOWED_MEMBER_BYTES 32

void board_promise(const struct state *state, struct margins *margins)
{
    margins->upkeep_bytes += (uint64_t)state->root->windowed_members * WINDOWED_MEMBER_BYTES;
}

static void defrag_scoring(struct defrag_walk *walk, const struct scoring *scoring)
{
    defrag_move(walk, &scoring->formula);
    defrag_move(walk, &scoring->text);
}

static const shm_ref *group_link(struct heap *heap, const struct ranking *ranking, shm_ref member)
{
    return &standings_metrics(&heap->latest, ranking, member, NULL)->group;
}

static const struct tree *order_of(const struct heap *heap, shm_ref group)
{
    return &((const struct group *)heap_peek(heap, group))->order;
}

static void defrag_member(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct ranking *ranking = context;
    struct heap *heap = walk->heap;
    shm_ref old = ranking_defrag_member(walk, ranking, link);
    shm_ref group = old ? *group_link(heap, ranking, *link) : 0;
    if (group) {
        struct tree_key key = ranking_member_at(heap, ranking, *link).key;
        tree_replace(heap, order_of(heap, group), &key, old, *link);
    }
}

static void defrag_group(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    struct heap *heap = walk->heap;
    if (defrag_move_shared(walk, link, order_of(heap, *link)->count)) {
        struct tree_entry entry;
        for (uint32_t rank = 0; tree_range(&heap->latest, order_of(heap, *link), rank, 1, &entry);
             rank++)
            defrag_set(walk, group_link(heap, context, entry.item), *link);
    }
    tree_defrag(walk, order_of(heap, *link));
}

static void defrag_standings(struct defrag_walk *walk, const struct standings *standings)
{
    const struct ranking *ranking = &standings->ranking;
    tree_defrag(walk, &ranking->order);
    index_defrag(walk, &standings->groups, defrag_group, (void *)ranking);
    index_defrag(walk, &ranking->members, defrag_member, (void *)ranking);
}

static void defrag_period(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct board *board = context;
    shm_ref old = defrag_move(walk, link);
    if (old && old == board->current)
        defrag_set(walk, &board->current, *link);
    const struct period *period = heap_peek(walk->heap, *link);
    defrag_scoring(walk, &period->scoring);
    defrag_standings(walk, &period->standings);
    defrag_standings(walk, &period->reranked);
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
    const shm_ref *const parts[] = {&board->metrics, &board->zone,   &board->windows,
                                    &board->rerank,  &board->frozen, &board->null_upgrade};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        defrag_move(walk, parts[i]);
    defrag_scoring(walk, &board->settings.scoring);
    if (board->rerank)
        defrag_scoring(walk,
                       &((const struct rerank *)heap_peek(heap, board->rerank))->settings.scoring);
    index_defrag(walk, &board->producers, defrag_plain_record, NULL);
    tree_defrag_with_items(walk, &board->periods, defrag_period, (void *)board);
    if (board->windows)
        packed_lists_defrag(walk, heap_peek(heap, board->windows), NULL);
    if (board->frozen) /* last, since it comes and goes */
        ranking_defrag(walk, heap_peek(heap, board->frozen));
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
