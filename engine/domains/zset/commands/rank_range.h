/* A range of a set's ranks: how the range commands read one from a request, and reply it. */
#pragma once

#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/domains/zset/model/zset_range.h"

/* The caller has set `kind` and `descending`. Names are borrowed from the request. */
hotshelf_status range_bounds_read(struct call *call, const hotshelf_value *start,
                                  const hotshelf_value *stop, struct range_bounds *bounds);

enum range_form {
    RANGE_NAMES,
    RANGE_PAIRS,        /* each name with its score: flat in RESP2, else a list of two */
    RANGE_FLAT_PAIRS,   /* flat in any protocol */
    RANGE_NESTED_PAIRS, /* a list of two in any protocol */
    RANGE_BARE_PAIRS,   /* flat, in a list that the caller has begun */
};

/* Begins a list of so many members. Returns whether each is to be a list of two. */
static inline bool range_reply_begin(struct reply *reply, size_t count, enum range_form form)
{
    bool is_nested =
        form == RANGE_NESTED_PAIRS || (form == RANGE_PAIRS && !reply->format->flat_pairs);
    reply_list(reply, count * (form == RANGE_NAMES || is_nested ? 1 : 2));
    return is_nested;
}

static inline void range_reply_member(struct reply *reply, struct bytes name, int64_t sort_key,
                                      enum range_form form, bool is_nested)
{
    if (is_nested)
        reply_list(reply, 2);
    reply_text(reply, name);
    if (form != RANGE_NAMES)
        reply_real(reply, zset_score(sort_key));
}

void rank_range_reply(struct reply *reply, const struct zset *zset, struct rank_range range,
                      bool descending, enum range_form form);
