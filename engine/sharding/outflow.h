/*
 * What the source of a move has yet to send, in private memory. It sends each key as it stands,
 * and again whatever changes afterwards: a whole key or, of a large one, the one member.
 */
#pragma once

#include "engine/values/hash_slot.h"

#include <glib.h>

#define ITEM_WHOLE_KEY 0

struct move_item {
    uint8_t domain, part; /* the other parts are the domain's own */
    int64_t number;
    struct bytes key, member;
    /* How far a large key has come. They start as zeros, and are the domain's too. */
    struct {
        int64_t stage, number;
        uint32_t cursor;
    } progress;
};

struct outflow {
    struct slot_range slots;
    GHashTable *marked;          /* of struct move_item; it owns them */
    GQueue keys, parts;          /* the same, oldest first */
    struct move_item *large_key; /* that is partly sent, or null */
    uint32_t restarts;           /* how often such a key has had to start over */
};

void outflow_init(struct outflow *outflow, struct slot_range slots);
void outflow_destroy(struct outflow *outflow);

/* It copies the item. One whose key is in another slot is ignored. */
void outflow_mark(struct outflow *outflow, struct move_item item);

/* The same, whichever slot its key hashes to. */
void outflow_mark_any(struct outflow *outflow, struct move_item item);

/* Takes the oldest item of one of the queues, for g_free(). */
struct move_item *outflow_take(struct outflow *outflow, GQueue *queue);

/* Whether the whole of that item's key is yet to be sent. */
bool outflow_has_key(const struct outflow *outflow, const struct move_item *item);

static inline bool outflow_is_empty(const struct outflow *outflow)
{
    return !outflow->large_key && g_hash_table_size(outflow->marked) == 0;
}
