/* A run of a set's ranks, as the range commands name it and reply it. */
#pragma once

#include "engine/domains/zset/commands/zset_handlers.h"

struct span {
    uint32_t first, count; /* ascending */
};

/* Two ends as a request gave them, read but not yet looked up. */
struct bounds {
    bool by_score;
    bool descending;  /* ranks count from the highest score; scores come highest first */
    int64_t from, to; /* ranks, both included; or the lowest key, and one above the highest */
};

/* `by_score` and `descending` are set already. */
hotshelf_status bounds_read(struct call *call, const hotshelf_value *start,
                            const hotshelf_value *stop, struct bounds *bounds);

struct span span_within(const struct zset *zset, const struct bounds *bounds);

enum span_form {
    SPAN_NAMES,
    SPAN_PAIRS,      /* each name with its score: flat in RESP2, else a list of two */
    SPAN_FLAT_PAIRS, /* flat in any protocol */
};

void span_reply(struct reply *reply, const struct zset *zset, struct span span, bool descending,
                enum span_form form);
