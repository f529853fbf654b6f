/* A range of a set, by rank, by score or by name, and the ranks that it comes to. */
#pragma once

#include "engine/domains/zset/model/zset.h"

struct rank_range {
    uint32_t first, count; /* ascending */
};

enum range_kind { RANGE_BY_RANK, RANGE_BY_SCORE, RANGE_BY_NAME };

/* Where an end of a range by name lies. */
enum name_cut { CUT_AT_START, CUT_BEFORE_NAME, CUT_AFTER_NAME, CUT_AT_END };

/* A longer name than this falls between the same two members as its start does. */
#define RANGE_NAME_MAX (SHM_NAME_MAX + 1)

/* What a request gave, parsed but not yet looked up in a set. */
struct range_bounds {
    enum range_kind kind;
    bool descending; /* ranks count from the highest score; scores and names come highest first */
    bool is_limited;
    int64_t from, to; /* ranks, inclusive; sort keys, with `to` exclusive; or each a name_cut */
    struct bytes from_name, to_name;
    int64_t offset, count; /* of the limit, in which a negative count means all */
};

/* A range by name means something only if the set's names ascend with its ranks. */
struct rank_range rank_range_within(const struct zset *zset, const struct range_bounds *bounds);
