#include "engine/domains/todo/model/todo_check.h"

#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/model/todo.h"

#include <stdlib.h>

static int64_t check_entry(struct audit *audit, const void *data, void *context)
{
    struct kind_counts *found = context;
    const struct todo_entry *entry = data;
    const struct kind *kind = audit_peek(audit, entry->kind, sizeof *kind);
    if (entry->data)
        text_claim(audit, entry->data, 0);
    if (entry->has_reason)
        text_claim(audit, entry->ending, sizeof(struct todo_ending));
    else if (todo_ending_of(entry))
        audit_claim(audit, entry->ending, sizeof(struct todo_ending));
    bool open = entry->state == HOTSHELF_TODO_OPEN;
    if (!kind || !audit_that(audit, kind->serial < KINDS_MAX && (open || entry->ending),
                             "a todo's state disagrees with its ending"))
        return UNSET;
    audit_that(audit, entry->escalated || !entry->base_level,
               "a todo has a base level, but is not escalated");
    found[kind->serial].open += open;
    found[kind->serial].referrers++;
    struct todo_fields fields;
    todo_unpack(&audit->heap->latest, entry, &fields);
    return todo_next_ms(&fields);
}

void todo_check(struct audit *audit, const struct root *root)
{
    struct kind_counts *found = calloc(KINDS_MAX, sizeof *found);
    if (audit_that(audit, found != NULL, "out of memory for the check") && found) {
        packed_list_check(audit, &root->todos, check_entry, found);
        runs_check(audit, root, found);
        kinds_check(audit, root, found);
        uint64_t open = 0;
        for (size_t serial = 0; serial < KINDS_MAX; serial++)
            open += (uint64_t)found[serial].open;
        audit_that(audit, open == audit->heap->unfinished,
                   "the memory promised to open todos is miscounted");
    }
    free(found);
}
