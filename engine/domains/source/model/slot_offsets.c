#include "engine/domains/source/model/slot_offsets.h"

#include "engine/core/shard.h"

static uint32_t count_before(struct view *view, const struct partition *partition, int64_t slot)
{
    return tree_rank(view, &partition->steps, &(struct tree_key){slot}, 0);
}

/* Beyond the last, its slot is past all others. */
static struct step step_at(struct view *view, const struct partition *partition, uint32_t rank)
{
    struct tree_entry entry;
    struct step copy = {0, CATALOG_SLOT + 1};
    if (!tree_range(view, &partition->steps, rank, 1, &entry))
        return copy;
    return *(const struct step *)view_fetch(view, entry.item, sizeof copy, &copy);
}

struct offset_run slot_offsets_run(struct view *view, const struct partition *partition,
                                   struct slot_range slots)
{
    uint32_t rank = count_before(view, partition, slots.first + 1);
    int64_t offset = rank > 0 ? step_at(view, partition, rank - 1).offset : partition->offset;
    for (; rank < partition->steps.count; rank++) {
        struct step next = step_at(view, partition, rank);
        if (next.slot > slots.last)
            break;
        if (next.offset != offset) {
            slots.last = (uint16_t)MAX(next.slot - 1, slots.first);
            break;
        }
    }
    return (struct offset_run){slots, offset};
}

static struct partition fetch_latest(struct call *call, const struct step_changed *fact)
{
    return partition_fetch(call->view, source_named(&call->writer->state, fact->source),
                           fact->partition);
}

/* The first at that slot or later. */
static struct step step_from(struct call *call, const struct step_changed *fact, int64_t slot)
{
    struct partition partition = fetch_latest(call, fact);
    return step_at(call->view, &partition, count_before(call->view, &partition, slot));
}

hotshelf_status slot_offsets_put(struct call *call, struct bytes source, struct bytes partition,
                                 struct offset_run run, enum heap_need need)
{
    struct step_changed fact = {source, partition};
    uint16_t end = (uint16_t)(run.slots.last + 1);
    hotshelf_status status = HOTSHELF_OK;
    if (end <= CATALOG_SLOT && step_from(call, &fact, end).slot != end) {
        struct partition latest = fetch_latest(call, &fact);
        fact.slot = end;
        fact.offset = slot_offsets_run(call->view, &latest, (struct slot_range){end, end}).offset;
        status = writer_emit(call, need, &step_changed, &fact);
    }
    fact.offset = UNSET;
    while (!status && (fact.slot = step_from(call, &fact, run.slots.first + 1).slot) < end)
        status = writer_emit(call, HEAP_DELETE, &step_changed, &fact);
    fact.slot = run.slots.first;
    fact.offset = run.offset;
    bool is_there = step_from(call, &fact, fact.slot).slot == fact.slot;
    return status ? status : writer_emit(call, is_there ? HEAP_FREE : need, &step_changed, &fact);
}

bool slot_offsets_next_served(struct view *view, const struct root *root, uint32_t from,
                              struct slot_range *slots)
{
    *slots = (struct slot_range){(uint16_t)from, CATALOG_SLOT};
    if (!root->shard || from > CATALOG_SLOT)
        return from <= CATALOG_SLOT;
    struct shard shard_copy;
    struct slot_set set_copy;
    const struct shard *shard = view_fetch(view, root->shard, sizeof shard_copy, &shard_copy);
    bool has_catalog = shard->state.number == shard->state.catalog_number;
    if (!slot_set_next(view_fetch(view, shard->tables, sizeof set_copy, &set_copy), from, slots)) {
        *slots = (struct slot_range){CATALOG_SLOT, CATALOG_SLOT};
        return has_catalog;
    }
    if (has_catalog && slots->last == HASH_SLOTS - 1)
        slots->last = CATALOG_SLOT;
    return true;
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct step_changed *fact = data;
    struct heap *heap = &state->heap;
    struct view *view = &heap->latest;
    const struct source *source = source_named(state, fact->source);
    shm_ref ref = source ? index_find(view, &source->partitions, fact->partition) : 0;
    if (!ref)
        return false;
    const struct partition *found = heap_peek(heap, ref);
    struct tree_entry entry = {UNSET};
    tree_range(view, &found->steps, count_before(view, found, fact->slot), 1, &entry);
    bool is_there = entry.score == fact->slot;
    if (fact->offset == UNSET && !is_there)
        return false;
    if (fact->offset != UNSET && is_there) {
        ((struct step *)heap_edit(heap, entry.item))->offset = fact->offset;
        return true;
    }
    struct partition *partition = heap_edit(heap, ref);
    if (is_there) {
        tree_remove(heap, &partition->steps, &(struct tree_key){fact->slot, entry.item},
                    entry.item);
        heap_free(heap, entry.item);
    } else {
        *(struct step *)text_alloc(heap, sizeof(struct step), fact->partition, &entry.item) =
            (struct step){fact->offset, fact->slot};
        tree_insert(heap, &partition->steps, &(struct tree_key){fact->slot, entry.item},
                    entry.item);
    }
    return true;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct step_changed, source),
    FACT_NAME(struct step_changed, partition),
    FACT_NUMBER(struct step_changed, slot, 0, CATALOG_SLOT),
    FACT_OPTIONAL(struct step_changed, offset, 0, OFFSET_MAX),
};

const struct fact_type step_changed = {0x4e, FIELDS(changed_fields), apply_changed};
