#include "engine/domains/source/sharding/offset_move.h"

#include "engine/core/shard.h"
#include "engine/domains/source/model/slot_offsets.h"

#define ITEM_PARTITION 1
#define DROP_FACTS_USUAL 2000 /* in one step of the deletion */

struct offsets_arrived {
    struct bytes source, partition;
    int64_t first, last, offset;
};

static const struct fact_field arrived_fields[] = {
    FACT_NAME(struct offsets_arrived, source),
    FACT_NAME(struct offsets_arrived, partition),
    FACT_NUMBER(struct offsets_arrived, first, 0, HASH_SLOTS - 1),
    FACT_NUMBER(struct offsets_arrived, last, 0, HASH_SLOTS - 1),
    FACT_NUMBER(struct offsets_arrived, offset, 0, OFFSET_MAX),
};

static const struct fact_type offsets_arrived = {0xc8, FIELDS(arrived_fields)};

static struct slot_range moving_slots(const struct call *call)
{
    return move_range(&shard_of(&call->writer->state)->move);
}

static size_t key_indexes(const struct state *state, const struct index **indexes)
{
    indexes[0] = &state->root->sources;
    return 1;
}

/* Once the slots are frozen, only other slots' offsets can change. */
static void note(struct state *state, struct outflow *outflow, const struct fact_type *type,
                 const void *data)
{
    const struct step_changed *fact = data;
    if (type == &step_changed && shard_of(state)->move.stage == MOVE_COPYING)
        outflow_mark_any(outflow,
                         (struct move_item){DOMAIN_SOURCE, ITEM_PARTITION, .key = fact->source,
                                            .member = fact->partition});
}

static void add_ref(shm_ref record, void *refs)
{
    g_array_append_val(refs, record);
}

static GArray *list_partitions(struct call *call, struct bytes name)
{
    const struct source *source = source_named(&call->writer->state, name);
    GArray *refs = g_array_new(false, false, sizeof(shm_ref));
    uint32_t cursor = 0;
    while (source && (cursor = index_scan(call->view, &source->partitions, cursor, add_ref, refs)))
        continue;
    return refs;
}

static struct bytes name_at(const struct call *call, const GArray *partitions, size_t index)
{
    return text_at(view_peek(call->view, g_array_index(partitions, shm_ref, index)),
                   sizeof(struct partition));
}

static void put_partition(struct call *call, struct bytes source, struct bytes name,
                          struct message *page)
{
    struct partition partition =
        partition_fetch(call->view, source_named(&call->writer->state, source), name);
    for (struct slot_range left = moving_slots(call); left.first <= left.last;) {
        struct offset_run run = slot_offsets_run(call->view, &partition, left);
        message_put(
            page, &offsets_arrived,
            &(struct offsets_arrived){source, name, run.slots.first, run.slots.last, run.offset});
        left.first = (uint16_t)(run.slots.last + 1);
        reply_pace(call->reply, page->records);
    }
}

static enum item_outcome put_item(struct call *call, struct move_item *item, struct message *page)
{
    if (item->part == ITEM_PARTITION) {
        put_partition(call, item->key, item->member, page);
        return ITEM_SENT;
    }
    const struct source *source = source_named(&call->writer->state, item->key);
    g_autoptr(GArray) partitions = g_array_new(false, false, sizeof(shm_ref));
    uint32_t *cursor = &item->progress.cursor;
    *cursor =
        source ? index_scan(call->view, &source->partitions, *cursor, add_ref, partitions) : 0;
    for (size_t i = 0; i < partitions->len; i++)
        put_partition(call, item->key, name_at(call, partitions, i), page);
    return *cursor ? ITEM_UNFINISHED : ITEM_SENT;
}

static hotshelf_status take_arrived(struct call *call, const void *data)
{
    const struct offsets_arrived *record = data;
    struct slot_range slots = moving_slots(call);
    if (record->first < slots.first || record->first > record->last || record->last > slots.last)
        return REFUSE(call, HOTSHELF_INVALID, "a page has offsets of other slots");
    struct offset_run run = {{(uint16_t)record->first, (uint16_t)record->last}, record->offset};
    hotshelf_status status = partition_ensure(call, record->source, record->partition);
    return status ? status
                  : slot_offsets_put(call, record->source, record->partition, run, HEAP_GROW);
}

static hotshelf_status clear_offsets(struct call *call, struct bytes source,
                                     struct slot_range slots)
{
    g_autoptr(GArray) partitions = list_partitions(call, source);
    struct offset_run cleared = {slots};
    hotshelf_status status = HOTSHELF_OK;
    uint64_t effort = call->writer->effort;
    for (size_t i = 0; i < partitions->len && !status; i++) {
        if (call->writer->effort - effort >= DROP_FACTS_USUAL)
            return HOTSHELF_TRYAGAIN;
        struct name_copy copy;
        text_store(&copy, 0, name_at(call, partitions, i));
        struct partition partition = partition_fetch(
            call->view, source_named(&call->writer->state, source), text_at(&copy, 0));
        struct offset_run run = slot_offsets_run(call->view, &partition, cleared.slots);
        if (run.offset > 0 || run.slots.last < cleared.slots.last)
            status = slot_offsets_put(call, source, text_at(&copy, 0), cleared, HEAP_DELETE);
    }
    return status;
}

/* After SHARD.SETTLE, some of the move's slots stay. */
static hotshelf_status drop_offsets(struct call *call, struct bytes source)
{
    const struct slot_set *served = &shard_tables_of(&call->writer->state)->slots;
    struct slot_set gone = {0};
    slot_set_put(&gone, moving_slots(call), true);
    for (size_t i = 0; i < sizeof gone.bits; i++)
        gone.bits[i] &= (uint8_t)~served->bits[i];
    hotshelf_status status = HOTSHELF_OK;
    struct slot_range slots;
    for (uint32_t from = 0; !status && slot_set_next(&gone, from, &slots); from = slots.last + 1U)
        status = clear_offsets(call, source, slots);
    return status;
}

static const struct record_handler handlers[] = {
    {MESSAGE_PAGE, &offsets_arrived, take_arrived, .is_of_all_slots = true},
};

const struct sharded_form source_sharded_form = {
    HANDLERS(handlers), .is_of_all_slots = true, .key_indexes = key_indexes,
    .note = note,       .put_item = put_item,    .drop_key = drop_offsets,
};
