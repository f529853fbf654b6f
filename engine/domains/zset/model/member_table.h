/*
 * Finds the members of a member_list by name. It uses extendible hashing: a directory leads to
 * small open-addressed pages, each of which splits by itself. So it grows, and is freed, with no
 * long pause, and its size follows the distinct names rather than those that were offered.
 */
#pragma once

#include "engine/domains/zset/model/member_list.h"

/* It starts as zeros. A want of memory shows in `list.failed`. */
struct member_table {
    struct member_list list;
    struct table_page **pages; /* by the top `depth` bits of a hash */
    uint32_t depth;
    size_t freed; /* of `pages`, by member_table_free_some() */
};

/* Brings what these lookups will read to the cache, so that their misses overlap. */
void member_table_prefetch(const struct member_table *table, const uint32_t *hashes, size_t count);

/* Null if there is none. */
struct listed_member *member_table_find(const struct member_table *table, uint32_t hash,
                                        struct bytes name);

/* For a name that it does not have. */
void member_table_add(struct member_table *table, uint32_t hash, struct bytes name,
                      int64_t sort_key);

/* Frees a page, or else a block of the list. False once nothing is left. */
bool member_table_free_some(struct member_table *table);
