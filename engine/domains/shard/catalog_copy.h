/*
 * The channel of news. Each shard, the catalog's own too, asks the catalog's shard for what has
 * changed since its place in the change log, and gets definitions and orders for its stock.
 */
#pragma once

#include "engine/domains/shard/envelope.h"

struct news_asked {
    struct news_cursor cursor;
    int64_t version, era; /* of the catalog that the shard has */
    int64_t has_slots;
};

extern const struct fact_type news_asked;

hotshelf_status catalog_copy_next(struct call *call, const struct outcome *outcome);
hotshelf_status catalog_answer(struct call *call, const struct envelope *envelope,
                               const struct news_asked *ask);
