/*
 * Works out the union, intersection or difference of sorted sets, a run of members at a time. It
 * reads by the rules of any read, and keeps no reference between two steps. Its sources must not
 * change meanwhile.
 *
 * A union gathers all its sources in a hash table. The other two walk one source, and keep the
 * members that pass. So a range of one set is an intersection with no second source.
 */
#pragma once

#include "engine/domains/zset/model/member_table.h"
#include "engine/domains/zset/model/zset_range.h"

enum set_operation { SET_UNION, SET_INTERSECTION, SET_DIFFERENCE };
enum set_aggregate { AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX }; /* stored in the log */

/* A member's score once a further source has it. As in Redis, a sum that is no number is 0. */
double set_aggregate(enum set_aggregate aggregate, double before, double score);

/* The same for the first source that has it. */
double set_weigh(int64_t sort_key, double weight);

struct set_source {
    struct bytes key;
    double weight;
    uint32_t position;       /* in the request */
    struct rank_range ranks; /* that take part */
};

/* One allocation has this, the sources and their text. The caller sets the first three. */
struct combination {
    enum set_operation operation;
    enum set_aggregate aggregate;
    const struct range_bounds *bounds; /* of the only source; or null */

    int64_t time_ms;   /* at which the sources are tested for expiry */
    uint32_t gathered; /* so many sources, from the first on, go into the table */
    uint32_t source;   /* the one being walked */
    uint32_t walked;   /* of its ranks */
    struct member_table table;
    struct member_list kept;
    uint32_t source_count;
    struct set_source sources[];
};

/* Consecutive members of one source. */
struct member_run {
    const struct set_source *source;
    uint32_t first, count;
    uint64_t kept; /* a bit for each that is in the result, with its score there */
    double scores[ZSET_FINDS_MAX];
    struct bytes names[ZSET_FINDS_MAX];
    char text[ZSET_FINDS_MAX * SHM_NAME_MAX];
};

/* Copies the keys, which are text. Null without memory. */
struct combination *combination_new(const hotshelf_value *keys, uint32_t count);

/* Frees a little. False once only combination_free() is left to do. */
bool combination_free_some(struct combination *combination);
void combination_free(struct combination *combination);

/*
 * Looks at the sources as they are now, and returns about how many members it will read or look up.
 * It may be called again before the first step.
 */
uint64_t combination_begin(struct combination *combination, struct call *call);

/* It is also done once it has failed for want of memory, or the view is lapped. */
bool combination_is_done(const struct combination *combination, const struct call *call);
hotshelf_status combination_status(const struct combination *combination, struct call *call);

/* Takes one run, of which a union keeps none. Returns how many members it read or looked up. */
size_t combination_step(struct combination *combination, struct call *call, struct member_run *run);

/* The same, and adds what it keeps to the result. */
size_t combination_collect(struct combination *combination, struct call *call);
struct member_list *combination_result(struct combination *combination);
