/* Compares rows from the server with rows from the mirror, and words what differs. */
#pragma once

#include "net/connectors/tables/table.h"

/* Each is one line of text. */
struct differences {
    GPtrArray *lines;
    struct row_list owners; /* the first value of each row that differs */
};

struct differences differences_new(void);
void differences_free(struct differences *differences);

/* Those that the mirror has had of a shard since the one as of which that gave its rows. */
struct later_changes {
    int64_t shard, after, through;
};

/* A row that one of the later changes has written is passed over. */
void differences_find(struct differences *differences, const struct table *table,
                      const struct row_list *served, const struct row_list *mirrored,
                      struct later_changes later);
