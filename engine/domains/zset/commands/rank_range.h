/* A range of a set's ranks: how the range commands read one from a request, and reply it. */
#pragma once

#include "engine/domains/zset/commands/zset_handlers.h"

struct rank_range {
    uint32_t first, count; /* ascending */
};

/* The two ends that a request gave, parsed but not yet looked up in a set. */
struct range_bounds {
    bool by_score;
    bool descending;  /* ranks count from the highest score; scores come highest first */
    int64_t from, to; /* ranks, inclusive; or sort keys, with `to` exclusive */
};

/* The caller has set `by_score` and `descending`. */
hotshelf_status range_bounds_read(struct call *call, const hotshelf_value *start,
                                  const hotshelf_value *stop, struct range_bounds *bounds);

struct rank_range rank_range_within(const struct zset *zset, const struct range_bounds *bounds);

enum range_form {
    RANGE_NAMES,
    RANGE_PAIRS,      /* each name with its score: flat in RESP2, else a list of two */
    RANGE_FLAT_PAIRS, /* flat in any protocol */
};

void rank_range_reply(struct reply *reply, const struct zset *zset, struct rank_range range,
                      bool descending, enum range_form form);
