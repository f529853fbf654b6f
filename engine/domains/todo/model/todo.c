#include "engine/domains/todo/model/todo.h"

void todo_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    kinds_init(root);
    packed_lists_init(&root->todos);
    packed_lists_init(&root->runs);
}

void todo_unpack(struct view *view, const struct todo_entry *entry, struct todo_fields *fields)
{
    struct todo_ending copy;
    const struct todo_ending *ending =
        todo_ending_of(entry) ? view_fetch(view, entry->ending, sizeof copy, &copy) : NULL;
    int64_t stamp =
        (int64_t)entry->stamp_high << 32 | (ending ? ending->stamp_low : entry->stamp_low);
    *fields = (struct todo_fields){.level = entry->level,
                                   .state = entry->state,
                                   .priority = entry->priority,
                                   .version = uint48_value(entry->version),
                                   .created_ms = uint48_value(entry->created),
                                   .start_ms = uint48_value(entry->start),
                                   .due_ms = uint48_value(entry->due),
                                   .ended_ms = ending ? uint48_value(ending->ended) : UNSET,
                                   .forget_ms = ending ? uint48_value(ending->forget) : UNSET,
                                   .escalated = entry->escalated,
                                   .last_run = uint48_value(entry->last_run),
                                   .stamp = entry->has_stamp ? stamp : UNSET,
                                   .base_level = entry->base_level ? entry->base_level - 1 : UNSET};
}

const struct todo_entry *todo_find(struct packed_list_cursor *cursor, shm_ref kind,
                                   struct bytes ref)
{
    for (const struct todo_entry *entry; (entry = packed_list_next(cursor));)
        if (entry->kind == kind && bytes_equal(todo_ref(entry), ref))
            return entry;
    return NULL;
}
