#include "shm/containers/deadline_index.h"

void deadline_index_init(struct deadline_index *deadlines, size_t name_offset)
{
    deadlines->tree = (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = (uint16_t)name_offset};
}

void deadline_index_init_unordered(struct deadline_index *deadlines)
{
    deadlines->tree = (struct tree){.ties = TREE_TIES_BY_ITEM};
}

static struct tree_key key_of(const struct heap *heap, const struct deadline_index *deadlines,
                              struct deadline deadline)
{
    if (deadlines->tree.ties == TREE_TIES_BY_ITEM)
        return (struct tree_key){deadline.time, deadline.record};
    return (struct tree_key){
        .score = deadline.time,
        .name = text_at(heap_peek(heap, deadline.record), deadlines->tree.tie_offset)};
}

void deadline_index_move(struct heap *heap, struct deadline_index *deadlines, shm_ref record,
                         int64_t from, int64_t to)
{
    if (from == to)
        return;
    struct tree_key key = key_of(heap, deadlines, (struct deadline){from, record});
    if (from != DEADLINE_NEVER)
        tree_remove(heap, &deadlines->tree, &key, record);
    key.score = to;
    if (to != DEADLINE_NEVER)
        tree_insert(heap, &deadlines->tree, &key, record);
}

void deadline_index_replace(struct heap *heap, const struct deadline_index *deadlines, int64_t time,
                            shm_ref old, shm_ref record)
{
    if (time == DEADLINE_NEVER)
        return;
    if (deadlines->tree.ties == TREE_TIES_BY_ITEM) {
        struct deadline_index *edited = heap_edit_within(heap, deadlines);
        deadline_index_move(heap, edited, old, time, DEADLINE_NEVER);
        deadline_index_move(heap, edited, record, DEADLINE_NEVER, time);
        return;
    }
    struct tree_key key = key_of(heap, deadlines, (struct deadline){time, record});
    tree_replace(heap, &deadlines->tree, &key, old, record);
}

struct deadline deadline_index_at(struct view *view, const struct deadline_index *deadlines,
                                  uint32_t rank)
{
    struct tree_entry entry = {DEADLINE_NEVER, 0};
    tree_range(view, &deadlines->tree, rank, 1, &entry);
    return (struct deadline){entry.score, entry.item};
}

void deadline_index_check_record(struct audit *audit, const struct deadline_index *deadlines,
                                 struct deadline deadline)
{
    struct view *view = &audit->heap->latest;
    struct tree_key key = key_of(audit->heap, deadlines, deadline);
    struct deadline filed =
        deadline_index_at(view, deadlines, tree_rank(view, &deadlines->tree, &key, 0));
    audit_that(audit, filed.time == deadline.time && filed.record == deadline.record,
               "a record's deadline is not set");
}

void deadline_index_check(struct audit *audit, const struct deadline_index *deadlines,
                          uint32_t records)
{
    tree_check(audit, &deadlines->tree);
    audit_that(audit, deadlines->tree.count == records, "a deadline has no record");
}
