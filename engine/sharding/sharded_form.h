/* A domain's part in a sharded cluster. The domain `shard` knows the others only through this. */
#pragma once

#include "engine/core/domain.h"
#include "engine/sharding/change_log.h"
#include "engine/sharding/message.h"
#include "engine/sharding/outflow.h"

#define KEY_INDEXES_MAX 2

/* News that is being made for one shard. */
struct news {
    struct message message;
    size_t records_max;
    int64_t shard;
    int64_t version; /* of the catalog, which that shard has */
    /* For a change that takes several messages: how far it has come. `step` is zero at its ends. */
    struct news_progress {
        int64_t step, stamp;
    } progress;
};

static inline bool news_is_full(const struct news *news)
{
    return news->message.records >= news->records_max ||
           news->message.bytes.size >= MESSAGE_SIZE_MAX / 2;
}

enum item_outcome {
    ITEM_SENT,
    ITEM_UNFINISHED, /* a part of a large key has been put, and the item says how far */
    ITEM_BUSY,       /* background work on it has to end first */
};

struct sharded_form {
    const struct record_handler *handlers;
    size_t handler_count;

    /* These are for a domain that has a part of the catalog. */

    /* Adds a change for each definition. */
    void (*list)(struct state *state, struct change_log *log);
    void (*before_news)(struct call *call); /* optional: at least once a second */
    hotshelf_status (*put_news)(struct call *call, const struct change *change, struct news *news);
    void (*put_report)(struct call *call, const struct change *change, struct message *report);
    /* After a whole listing: drops the definitions for which sharding_was_listed() is false. */
    hotshelf_status (*drop_unlisted)(struct call *call);

    /* These move keys. */

    bool is_of_all_slots; /* each of its keys has a part in every slot, which moves with that */
    /* Gives the indexes that have its keys, and returns how many. */
    size_t (*key_indexes)(const struct state *state, const struct index **indexes);
    /* Optional. Marks what one of its facts is about to change. */
    void (*note)(struct state *state, struct outflow *outflow, const struct fact_type *type,
                 const void *fact);
    /* Puts the records that make the target's copy of an item the same as this one. */
    enum item_outcome (*put_item)(struct call *call, struct move_item *item, struct message *page);
    /* Optional. Removes a key, with no event, or just a part of it, and then returns TRYAGAIN. */
    hotshelf_status (*drop_key)(struct call *call, struct bytes key);
};

#define HANDLERS(array) .handlers = (array), .handler_count = COUNT_OF(array)

static inline const struct sharded_form *sharded_form_of(size_t domain)
{
    return state_domains[domain - 1]->sharded;
}
