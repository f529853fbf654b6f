/* The arithmetic of a union, and the fact that does a step of one without listing its members. */
#pragma once

#include "engine/domains/zset/model/zset.h"

#define UNION_MERGE_STEP 16 /* members that one fact adds */

enum union_aggregate { AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX }; /* stored in the log */

/* Some members of a source, with their weighted scores. The names last while the source does. */
struct union_run {
    uint32_t count;
    struct bytes names[PROBES_MAX];
    double scores[PROBES_MAX];
};

/* Reads `run->count` members from a rank on, and prefetches their records in the staging set. */
void union_run_read(struct union_run *run, const struct zset *source, uint32_t first, double weight,
                    const struct zset *staging);

/* A member's score once a further source has it. As in Redis, what is not a number becomes 0. */
double union_combine(enum union_aggregate aggregate, double before, double score);

/*
 * Adds a range of a live set's ranks to a staging set. It is for a staging set that is begun and
 * installed within one savepoint, and so within one batch. No view or snapshot can reach such a
 * set, and a rollback frees it, so its scores change without before-images. A union of millions
 * thus fits in one batch and in the undo area, while followers still apply it in small steps.
 */
struct staging_set_merged {
    struct bytes key, source;
    int64_t first, count;
    int64_t weight_bits; /* IEEE 754 */
    int64_t aggregate;
};

extern const struct fact_type staging_set_merged;
