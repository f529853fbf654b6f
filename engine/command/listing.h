/* The part of a list by name that a command such as BOARD.LIST is asked for. */
#pragma once

#include "engine/command/command.h"
#include "shm/containers/tree.h"

enum { LISTING_FROM, LISTING_LIMIT };

#define LISTING_FROM_OPTION                                                                        \
    .keyword = "FROM", .name = "name", .type = PARAM_NAME,                                         \
    .help = "Starts at this name, or at the next after it.", .if_omitted = "the first"
#define LISTING_LIMIT_OPTION                                                                       \
    .keyword = "LIMIT", .name = "n", .type = PARAM_INTEGER, .fallback = INT64_MAX,                 \
    .max = INT64_MAX, .help = "Replies at most so many.", .if_omitted = "no limit"

static const struct param listing_params[] = {
    [LISTING_FROM] = {LISTING_FROM_OPTION},
    [LISTING_LIMIT] = {LISTING_LIMIT_OPTION},
};

struct listing {
    const struct tree *by_name;
    uint32_t rank;
    int64_t count, limit; /* the caller counts what it replies */
    struct reply *reply;
    size_t start;
};

/* `from` is the tree's key for the argument FROM. */
static inline struct listing listing_open(struct call *call, const struct tree *by_name,
                                          struct tree_key from)
{
    return (struct listing){
        by_name,     from.name.data ? tree_rank(call->view, by_name, &from, 0) : 0,
        0,           call->request->args[LISTING_LIMIT].number,
        call->reply, call->reply->out->size};
}

/* Zero after the last. */
static inline shm_ref listing_next(struct listing *listing, struct view *view)
{
    struct tree_entry entry;
    return listing->count < listing->limit && reply_yield(listing->reply) &&
                   tree_range(view, listing->by_name, listing->rank++, 1, &entry)
               ? entry.item
               : 0;
}

/* Makes a list of what has been replied. */
static inline void listing_close(const struct listing *listing)
{
    reply_list_at(listing->reply, listing->start, (size_t)listing->count);
}
