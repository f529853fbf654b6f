#include "engine/domains/events/model/event_ids.h"

#include "shm/heap/audit.h"

void ids_init(struct id_skips *skips)
{
    skips->tree.ties = TREE_TIES_BY_ITEM;
}

static shm_ref ref_at(struct view *view, const struct id_skips *skips, uint32_t rank)
{
    struct tree_entry entry = {0};
    tree_range(view, &skips->tree, rank, 1, &entry);
    return entry.item;
}

static struct id_skip skip_at(struct view *view, const struct id_skips *skips, uint32_t rank)
{
    struct id_skip copy;
    return *(const struct id_skip *)view_fetch(view, ref_at(view, skips, rank), sizeof copy, &copy);
}

static uint64_t skipped_before(struct view *view, const struct id_skips *skips, uint32_t rank)
{
    return rank > 0 ? skip_at(view, skips, rank - 1).skipped : 0;
}

void ids_skip(struct heap *heap, struct id_skips *skips, uint64_t after, uint64_t count)
{
    count = MIN(count, IDS_SKIPPED_MAX - skips->skipped);
    if (count == 0)
        return;
    struct id_skip *skip;
    if (skips->tree.count > 0 && skips->after == after) {
        skip = heap_edit(heap, ref_at(&heap->latest, skips, skips->tree.count - 1));
    } else {
        shm_ref ref;
        skip = heap_alloc(heap, sizeof *skip, &ref);
        tree_insert(heap, &skips->tree, &(struct tree_key){(int64_t)after, ref}, ref);
    }
    skips->after = after;
    skips->skipped += count;
    *skip = (struct id_skip){after, skips->skipped};
}

uint64_t ids_of_number(struct view *view, const struct id_skips *skips, uint64_t number)
{
    if (number > skips->after)
        return number + skips->skipped;
    uint32_t rank = tree_rank(view, &skips->tree, &(struct tree_key){(int64_t)number}, 0);
    return number + skipped_before(view, skips, rank);
}

uint64_t ids_to_number(struct view *view, const struct id_skips *skips, uint64_t id)
{
    if (id >= skips->after + skips->skipped)
        return id - skips->skipped;
    uint32_t low = 0; /* becomes the rank of the first skip that ends at `id` or later */
    for (uint32_t high = skips->tree.count - 1; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct id_skip skip = skip_at(view, skips, middle);
        if (skip.after + skip.skipped < id)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t number = id - skipped_before(view, skips, low);
    uint64_t after = skip_at(view, skips, low).after;
    return MIN(number, after);
}

void ids_check(struct audit *audit, const struct id_skips *skips, uint64_t newest)
{
    tree_check(audit, &skips->tree);
    struct id_skip last = {0};
    for (uint32_t rank = 0; rank < skips->tree.count && !audit->fault; rank++) {
        struct tree_entry entry;
        tree_range(&audit->heap->latest, &skips->tree, rank, 1, &entry);
        const struct id_skip *skip = audit_claim(audit, entry.item, sizeof *skip);
        if (!skip)
            return;
        audit_that(audit,
                   skip->after == (uint64_t)entry.score && skip->skipped > last.skipped &&
                       (rank == 0 || skip->after > last.after),
                   "a topic's skips are out of order");
        last = *skip;
    }
    audit_that(audit,
               last.after == skips->after && last.skipped == skips->skipped && last.after <= newest,
               "a topic miscounts the ids that it has skipped");
}
