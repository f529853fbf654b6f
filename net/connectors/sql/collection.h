/*
 * A collection is a coupon's scope, a board's period or a sorted set. It is too large, or changes
 * too often, for the topic to carry each change. So it is read page by page, and replaced as a
 * whole.
 */
#pragma once

#include "net/connectors/sql/server.h"

enum collection_kind { COLLECTION_SCOPE, COLLECTION_PERIOD, COLLECTION_SET };

struct collection {
    enum collection_kind kind;
    hotshelf_value name, period; /* the latter is empty but for a period */
};

/* Which rows it has, in any order. It is zero for none. */
struct digest {
    uint64_t sum;
    int64_t rows;
};

bool digest_take(const struct table *table, const hotshelf_value *row, void *digest);

/* `*is_gone` means that it has left the server or this shard, which an empty one has not. */
bool collection_read_server(struct mirror *mirror, const struct collection *collection,
                            row_taker *take, void *context, bool *is_gone);
bool collection_read_mirror(struct mirror *mirror, const struct collection *collection,
                            row_taker *take, void *context);

/* For a period or a set, during a tour. One that has moved to another shard counts as there. */
bool collection_is_served(struct mirror *mirror, const struct collection *collection,
                          bool *is_there);

/* The digest of what was last copied, as hotshelf_copies has it. Zero if that is not known. */
bool collection_read_digest(struct mirror *mirror, const struct collection *collection,
                            uint64_t *sum);
bool collection_store_digest(struct mirror *mirror, const struct collection *collection,
                             uint64_t sum, int64_t time_ms);

/* These flush first. The second deletes its rows too, or sets them aside if they are the archive's.
 */
bool collection_forget_digest(struct mirror *mirror, const struct collection *collection);
bool collection_delete(struct mirror *mirror, const struct collection *collection);

/* False ends the listing as failed. */
typedef bool collection_visitor(const struct collection *collection, void *context);

/* With `only_changing`: open periods, and sorted sets. */
struct collection_tour {
    bool only_changing;
    /* These may use the server and the database. The second is for those that only the mirror has.
     */
    collection_visitor *visit, *visit_unserved;
    void *context;
};

bool collections_visit(struct mirror *mirror, const struct collection_tour *tour);
