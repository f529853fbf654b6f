#include "engine/domains/events/model/event_owners.h"

#define FREES_PER_BLOCK 2 /* more than one, to catch up */

void owners_init(struct event_owners *owners)
{
    owners->by_name.name_offset = sizeof(struct event_owner);
    owners->blocks.ties = TREE_TIES_BY_ITEM;
}

static uint64_t count_before_block(const struct event_owner *owner, uint32_t rank)
{
    return owner->freed + (uint64_t)rank * OWNER_BLOCK_EVENTS;
}

static size_t count_in_block(const struct event_owner *owner, uint32_t rank)
{
    return MIN(owner->count - count_before_block(owner, rank), OWNER_BLOCK_EVENTS);
}

static shm_ref block_at(struct view *view, const struct event_owner *owner, uint32_t rank)
{
    struct tree_entry entry = {.item = owner->tail};
    if (rank < owner->blocks.count)
        tree_range(view, &owner->blocks, rank, 1, &entry);
    return entry.item;
}

static size_t offset_of_number(size_t place)
{
    return offsetof(struct owner_block, numbers) + place * sizeof(uint64_t);
}

static bool find_dropped_block(struct view *view, const struct event_owners *owners,
                               uint64_t dropped, struct tree_entry *oldest)
{
    return owners->blocks.count > 0 && tree_range(view, &owners->blocks, 0, 1, oldest) &&
           (uint64_t)oldest->score <= dropped;
}

bool owners_have_dropped_block(struct view *view, const struct event_owners *owners,
                               uint64_t dropped)
{
    return find_dropped_block(view, owners, dropped, &(struct tree_entry){0});
}

void owners_free_dropped(struct heap *heap, struct event_owners *owners, uint64_t dropped)
{
    for (int frees = 0; frees < FREES_PER_BLOCK; frees++) {
        struct tree_entry oldest;
        if (!find_dropped_block(&heap->latest, owners, dropped, &oldest))
            return;
        const struct owner_block *block = heap_peek(heap, oldest.item);
        struct event_owner *owner = heap_edit(heap, block->owner);
        struct tree_key key = {oldest.score, oldest.item};
        tree_remove(heap, &owners->blocks, &key, oldest.item);
        tree_remove(heap, &owner->blocks, &key, oldest.item);
        owner->freed += OWNER_BLOCK_EVENTS;
        owner->last_freed = (uint64_t)oldest.score;
        heap_free(heap, oldest.item);
    }
}

uint64_t owners_append(struct heap *heap, struct event_owners *owners, struct bytes name,
                       uint64_t number, uint64_t dropped)
{
    struct event_owner *owner = index_upsert(heap, &owners->by_name, name, &(bool){0});
    if (!owner->tail) {
        struct owner_block *block = heap_alloc(heap, sizeof *block, &owner->tail);
        block->owner = index_find(&heap->latest, &owners->by_name, name);
    }
    size_t place = count_in_block(owner, owner->blocks.count);
    *(uint64_t *)heap_unreached(heap, owner->tail, offset_of_number(place)) = number;
    owner->count++;
    if (place + 1 < OWNER_BLOCK_EVENTS)
        return owner->needed;
    struct tree_key key = {(int64_t)number, owner->tail};
    owner->blocks.ties = TREE_TIES_BY_ITEM;
    tree_insert(heap, &owner->blocks, &key, owner->tail);
    tree_insert(heap, &owners->blocks, &key, owner->tail);
    owner->tail = 0;
    owners_free_dropped(heap, owners, dropped);
    return owner->needed;
}

void owners_set_needed(struct heap *heap, struct event_owners *owners, struct bytes name,
                       uint64_t needed)
{
    struct event_owner *owner = index_upsert(heap, &owners->by_name, name, &(bool){0});
    owner->needed = needed;
}

struct event_owner owners_find(struct view *view, const struct event_owners *owners,
                               struct bytes name)
{
    struct event_owner copy = {0};
    shm_ref ref = index_find(view, &owners->by_name, name);
    return ref ? *(const struct event_owner *)view_fetch(view, ref, sizeof copy, &copy) : copy;
}

uint64_t owner_count_up_to(struct view *view, const struct event_owner *owner, uint64_t number)
{
    uint32_t rank = tree_rank(view, &owner->blocks, &(struct tree_key){(int64_t)number + 1}, 0);
    uint64_t count = count_before_block(owner, rank);
    size_t filled = count_in_block(owner, rank);
    if (filled == 0)
        return count;
    struct owner_block copy;
    const struct owner_block *block =
        view_fetch(view, block_at(view, owner, rank), offset_of_number(filled), &copy);
    for (size_t place = 0; place < filled; place++)
        count += block->numbers[place] <= number;
    return count;
}

uint64_t owner_number_of(struct view *view, const struct event_owner *owner, uint64_t nth)
{
    if (nth <= owner->freed)
        return owner->last_freed;
    uint64_t place = nth - owner->freed - 1;
    shm_ref block = block_at(view, owner, (uint32_t)(place / OWNER_BLOCK_EVENTS));
    uint64_t copy;
    return *(const uint64_t *)view_fetch_at(
        view, block, offset_of_number(place % OWNER_BLOCK_EVENTS), sizeof copy, &copy);
}

struct check {
    const struct event_owners *owners;
    uint64_t dropped, newest;
    uint32_t blocks;
};

static bool is_indexed(struct audit *audit, const struct tree *blocks, uint64_t last, shm_ref block)
{
    struct view *view = &audit->heap->latest;
    struct tree_entry entry = {0};
    tree_range(view, blocks, tree_rank(view, blocks, &(struct tree_key){(int64_t)last}, 0), 1,
               &entry);
    return entry.item == block && (uint64_t)entry.score == last;
}

static void check_owner(struct audit *audit, shm_ref ref, void *context)
{
    struct check *check = context;
    const struct event_owner *owner = text_claim(audit, ref, sizeof *owner);
    if (!owner)
        return;
    tree_check(audit, &owner->blocks);
    uint64_t in_tail = owner->count - count_before_block(owner, owner->blocks.count);
    audit_that(audit, in_tail < OWNER_BLOCK_EVENTS && !in_tail == !owner->tail,
               "a tenant miscounts its events");
    uint64_t last = owner->last_freed;
    for (uint32_t rank = 0; rank < owner->blocks.count + (in_tail > 0) && !audit->fault; rank++) {
        shm_ref at = block_at(&audit->heap->latest, owner, rank);
        const struct owner_block *block = audit_claim(audit, at, sizeof *block);
        if (!block)
            return;
        for (size_t place = 0; place < count_in_block(owner, rank); place++) {
            audit_that(audit, block->numbers[place] > last, "a tenant's events are out of order");
            last = block->numbers[place];
        }
        audit_that(audit,
                   block->owner == ref &&
                       (at == owner->tail || (is_indexed(audit, &owner->blocks, last, at) &&
                                              is_indexed(audit, &check->owners->blocks, last, at))),
                   "a block of a tenant's events is missing from a tree");
    }
    audit_that(audit, owner->last_freed <= check->dropped && last <= check->newest,
               "a tenant's events disagree with the stream");
    check->blocks += owner->blocks.count;
}

void owners_check(struct audit *audit, const struct event_owners *owners, uint64_t dropped,
                  uint64_t newest)
{
    struct check check = {owners, dropped, newest};
    tree_check(audit, &owners->blocks);
    index_check(audit, &owners->by_name, check_owner, &check);
    audit_that(audit, check.blocks == owners->blocks.count, "a block of events has no tenant");
}
