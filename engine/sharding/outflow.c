#include "engine/sharding/outflow.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static guint hash_item(const void *data)
{
    const struct move_item *item = data;
    static const char seeded_by_address = 0; /* so that clients cannot choose names that collide */
    uint64_t seed = (uintptr_t)&seeded_by_address + (uint64_t)item->number + item->part;
    seed = XXH3_64bits_withSeed(item->key.data, item->key.size, seed);
    return (guint)XXH3_64bits_withSeed(item->member.data, item->member.size, seed);
}

static gboolean is_same_item(const void *left, const void *right)
{
    const struct move_item *a = left;
    const struct move_item *b = right;
    return a->domain == b->domain && a->part == b->part && a->number == b->number &&
           bytes_equal(a->key, b->key) && bytes_equal(a->member, b->member);
}

void outflow_init(struct outflow *outflow, struct slot_range slots)
{
    *outflow =
        (struct outflow){slots, g_hash_table_new_full(hash_item, is_same_item, g_free, NULL)};
}

void outflow_destroy(struct outflow *outflow)
{
    g_hash_table_unref(outflow->marked);
    g_queue_clear(&outflow->keys);
    g_queue_clear(&outflow->parts);
    g_free(outflow->large_key);
}

void outflow_mark(struct outflow *outflow, struct move_item item)
{
    if (slot_range_has(outflow->slots, hash_slot_of(item.key)))
        outflow_mark_any(outflow, item);
}

void outflow_mark_any(struct outflow *outflow, struct move_item item)
{
    if (outflow->large_key && is_same_item(outflow->large_key, &item)) {
        g_clear_pointer(&outflow->large_key, g_free);
        outflow->restarts++;
    }
    if (g_hash_table_contains(outflow->marked, &item))
        return;
    struct move_item *copy = g_malloc(sizeof item + item.key.size + item.member.size);
    char *text = (char *)(copy + 1);
    bytes_copy(text, item.key);
    bytes_copy(text + item.key.size, item.member);
    *copy = (struct move_item){item.domain,
                               item.part,
                               item.number,
                               {text, item.key.size},
                               {text + item.key.size, item.member.size}};
    g_hash_table_add(outflow->marked, copy);
    g_queue_push_tail(item.part == ITEM_WHOLE_KEY ? &outflow->keys : &outflow->parts, copy);
}

struct move_item *outflow_take(struct outflow *outflow, GQueue *queue)
{
    struct move_item *item = g_queue_pop_head(queue);
    g_hash_table_steal(outflow->marked, item);
    return item;
}

bool outflow_has_key(const struct outflow *outflow, const struct move_item *item)
{
    return g_hash_table_contains(outflow->marked,
                                 &(struct move_item){item->domain, .key = item->key});
}
