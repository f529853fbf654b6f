#include "engine/domains/zset/sharding/zset_move.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/domains/zset/tasks/set_store.h"

#define RANGE_MARKED_MAX 10000 /* after a longer range is deleted, the whole set is sent again */
#define WHETHER_EXPIRED_OR_NOT (-1)

enum { PART_MEMBER = ITEM_WHOLE_KEY + 1, PART_EXPIRY };

static size_t key_indexes(const struct state *state, const struct index **indexes)
{
    indexes[0] = &state->root->zsets;
    return 1;
}

static void open_stored(struct zset *zset, struct state *state, struct bytes key)
{
    zset_open_at(zset, &state->heap.latest, key_find(state, KEYS_LIVE, key),
                 WHETHER_EXPIRED_OR_NOT);
}

/* With a tombstone, the fact only frees members that were marked when it was laid. */
static void note_range(struct state *state, struct outflow *outflow,
                       const struct zset_range_deleted *fact)
{
    if (!slot_range_has(outflow->slots, hash_slot_of(fact->key)))
        return;
    struct zset zset;
    open_stored(&zset, state, fact->key);
    if (zset.large && zset.large->tombstone.count > 0)
        return;
    struct move_item item = {DOMAIN_ZSET, .key = fact->key};
    if (fact->count > RANGE_MARKED_MAX) {
        outflow_mark(outflow, item);
        return;
    }
    struct zset_cursor cursor;
    zset_walk(&cursor, &zset, (uint32_t)fact->first, (uint32_t)fact->count, false);
    for (item.part = PART_MEMBER; zset_next(&cursor, &(int64_t){0}, &item.member);)
        outflow_mark(outflow, item);
}

static void note(struct state *state, struct outflow *outflow, const struct fact_type *type,
                 const void *fact)
{
    INVARIANT(type != &keys_flushed); /* that waits for the move's end */
    struct move_item item = {DOMAIN_ZSET, .key = record_first_name(type, fact)};
    if (type == &zset_range_deleted) {
        note_range(state, outflow, fact);
        return;
    }
    if (type == &zset_scored || type == &zset_removed) {
        item.part = PART_MEMBER;
        item.member = type == &zset_scored ? ((const struct zset_scored *)fact)->member
                                           : ((const struct zset_removed *)fact)->member;
    } else if (type == &key_expiry_set) {
        item.part = PART_EXPIRY;
    } else if (type == &key_renamed) {
        outflow_mark(outflow, (struct move_item){DOMAIN_ZSET,
                                                 .key = ((const struct key_renamed *)fact)->to});
    }
    outflow_mark(outflow, item);
}

struct sending {
    struct zset zset;
    struct bytes key;
    struct message *page;
};

static void put_score(const struct sending *sending, struct bytes member, int64_t sort_key)
{
    message_put(sending->page, &zset_scored,
                &(struct zset_scored){sending->key, member, zset_flip(sort_key)});
}

static void put_member(const struct sending *sending, struct bytes member)
{
    int64_t sort_key;
    if (zset_find(&sending->zset, member, &sort_key, NULL))
        put_score(sending, member, sort_key);
    else
        message_put(sending->page, &zset_removed, &(struct zset_removed){sending->key, member});
}

static void put_record(shm_ref record, void *context)
{
    const struct sending *sending = context;
    const struct large_set *large = sending->zset.large;
    struct tree_key key = ranking_peek_key(sending->zset.view, &large->ranking, record);
    if (large->tombstone.count > 0)
        put_member(sending, key.name);
    else
        put_score(sending, key.name, key.score);
}

/* Returns whether there is more. */
static bool put_some_of_set(struct sending *sending, struct move_item *item)
{
    const struct zset *zset = &sending->zset;
    if (item->progress.stage++ == 0)
        message_put(sending->page, &key_deleted, &(struct key_named){item->key});
    if (zset->count > 0 && zset->large)
        return (item->progress.cursor = index_scan(zset->view, &zset->large->ranking.members,
                                                   item->progress.cursor, put_record, sending));
    struct bytes entries = zset->count > 0 ? zset->small : BYTES("");
    for (struct tree_key entry = {0}; small_take(&entries, &entry);)
        put_score(sending, entry.name, entry.score);
    return false;
}

/*
 * A set loses its expiry with its last member, which may happen to either copy alone. So the
 * expiry, or the lack of one, follows every part.
 */
static enum item_outcome put_item(struct call *call, struct move_item *item, struct message *page)
{
    struct sending sending = {.key = item->key, .page = page};
    open_stored(&sending.zset, &call->writer->state, item->key);
    bool has_more = false;
    if (item->part == ITEM_WHOLE_KEY && item->progress.stage == 0 &&
        set_store_uses(call->writer, item->key))
        return ITEM_BUSY;
    if (item->part == ITEM_WHOLE_KEY)
        has_more = put_some_of_set(&sending, item);
    else if (item->part == PART_MEMBER)
        put_member(&sending, item->member);
    if (sending.zset.count > 0 &&
        (sending.zset.expires_ms != UNSET || item->part != ITEM_WHOLE_KEY))
        message_put(page, &key_expiry_set,
                    &(struct key_expiry_set){item->key, sending.zset.expires_ms});
    return has_more ? ITEM_UNFINISHED : ITEM_SENT;
}

static hotshelf_status drop_key(struct call *call, struct bytes key)
{
    return key_find(&call->writer->state, KEYS_LIVE, key) ? key_delete(call, key) : HOTSHELF_OK;
}

static hotshelf_status take_deletion(struct call *call, const void *fact)
{
    return drop_key(call, ((const struct key_named *)fact)->key);
}

static hotshelf_status take_removal(struct call *call, const void *data)
{
    const struct zset_removed *fact = data;
    struct zset zset;
    open_stored(&zset, &call->writer->state, fact->key);
    return zset_find(&zset, fact->member, &(int64_t){0}, NULL)
               ? writer_emit_foreign(call, HEAP_DELETE, &zset_removed, fact)
               : HOTSHELF_OK;
}

static hotshelf_status take_expiry(struct call *call, const void *data)
{
    const struct key_expiry_set *fact = data;
    struct zset zset;
    open_stored(&zset, &call->writer->state, fact->key);
    return zset.count > 0 && zset.expires_ms != fact->expires_ms
               ? writer_emit_foreign(call, HEAP_GROW, &key_expiry_set, fact)
               : HOTSHELF_OK;
}

static const struct record_handler handlers[] = {
    {MESSAGE_PAGE, &key_deleted, take_deletion},
    {MESSAGE_PAGE, &zset_removed, take_removal},
    {MESSAGE_PAGE, &key_expiry_set, take_expiry},
    {MESSAGE_PAGE, &zset_scored},
};

const struct sharded_form zset_sharded_form = {
    HANDLERS(handlers),   .key_indexes = key_indexes, .note = note,
    .put_item = put_item, .drop_key = drop_key,
};
