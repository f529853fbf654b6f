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

/*
 * The server's rows are as of that position. A row that the mirror has had a later change of is
 * passed over, unless that change is beyond `mirror_position`, and so is none.
 */
void differences_find(struct differences *differences, const struct table *table,
                      const struct row_list *served, int64_t position,
                      const struct row_list *mirrored, int64_t mirror_position);
