/* The part of a list by name that BOARD.LIST or COUPON.LIST is asked for. */
#pragma once

#include "engine/command/command.h"
#include "shm/containers/tree.h"

enum { LISTING_FROM, LISTING_LIMIT };

static const struct param listing_params[] = {
    [LISTING_FROM] =
        {
            .keyword = "FROM",
            .name = "name",
            .type = PARAM_NAME,
            .help = "Starts at this name, or at the next after it.",
            .if_omitted = "the first",
        },
    [LISTING_LIMIT] =
        {
            .keyword = "LIMIT",
            .name = "n",
            .type = PARAM_INTEGER,
            .fallback = INT64_MAX,
            .max = INT64_MAX,
            .help = "Replies at most so many.",
            .if_omitted = "no limit",
        },
};

struct listing {
    const struct tree *by_name;
    uint32_t rank, end;
    struct reply *reply;
};

/* Also begins the reply's list. `from` is the tree's key for the argument FROM. */
static inline struct listing listing_open(struct call *call, const struct tree *by_name,
                                          struct tree_key from)
{
    uint32_t first = from.name.data ? tree_rank(call->view, by_name, &from, 0) : 0;
    uint32_t rest = by_name->count - MIN(first, by_name->count);
    uint32_t count = (uint32_t)MIN(rest, call->request->args[LISTING_LIMIT].number);
    reply_list(call->reply, count);
    return (struct listing){by_name, first, first + count, call->reply};
}

/* Zero after the last. */
static inline shm_ref listing_next(struct listing *listing, struct view *view)
{
    struct tree_entry entry;
    return listing->rank < listing->end && reply_yield(listing->reply) &&
                   tree_range(view, listing->by_name, listing->rank++, 1, &entry)
               ? entry.item
               : 0;
}
