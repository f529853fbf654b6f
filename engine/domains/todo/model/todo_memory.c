#include "engine/domains/todo/model/todo_memory.h"

#include "engine/domains/todo/model/long_lists.h"

#define ENDING_BYTES 19 /* a finished todo's ending, with its share of a block */

/* Finishing a todo also gives its list a deadline, if that has none. */
void todo_promise(const struct state *state, struct margins *margins)
{
    const struct packed_lists *todos = &state->root->todos;
    margins->finish_bytes += state->heap.unfinished * ENDING_BYTES +
                             (uint64_t)todos->index.count * DEADLINE_LOOSE_BYTES -
                             (uint64_t)todos->deadlines.tree.count * DEADLINE_TIGHT_BYTES;
}

/* The record itself is pinned, as any number of todos refer to it. */
static void defrag_kind(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    (void)context;
    const struct kind *kind = heap_peek(walk->heap, *link);
    defrag_move(walk, &kind->blocks);
    defrag_move(walk, &kind->nodes);
    defrag_move(walk, &kind->counts);
    for (const struct kind_policy *policy = &kind->policy; policy->before;
         policy = heap_peek(walk->heap, policy->before))
        defrag_move(walk, &policy->before);
}

static void defrag_todo(struct defrag_walk *walk, shm_ref list, const void *data)
{
    (void)list;
    const struct todo_entry *entry = data;
    defrag_move(walk, &entry->data);
    if (todo_ending_of(entry))
        defrag_move(walk, &entry->ending);
}

void todo_defrag(struct defrag_walk *walk, struct state *state)
{
    const struct root *root = state->root;
    tree_defrag(walk, &root->kinds_by_name);
    index_defrag(walk, &root->kinds, defrag_kind, NULL);
    packed_lists_defrag(walk, &root->runs, NULL);
    if (packed_lists_defrag(walk, &root->todos, defrag_todo) >= LONG_LIST)
        heap_drop_cache(walk->heap);
}
