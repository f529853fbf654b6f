/*
 * Puts a table's rows in the order of its key. A scan gives them in the order of a hash, in which a
 * database takes them up to ten times as slowly. They wait in a SQLite file in TMPDIR that has no
 * name.
 */
#pragma once

#include "net/connectors/tables/upserts.h"

struct sorter {
    struct failure *failure; /* gets the cause of one */
    const struct table *table;
    struct table keyless;
    struct database scratch;
    struct upserts inserts;
    int64_t rows;
};

/* It makes no file until it has a thousand rows. */
void sorter_init(struct sorter *sorter, struct failure *failure, const struct table *table);
void sorter_free(struct sorter *sorter);

bool sorter_add(struct sorter *sorter, const hotshelf_value *row);

/* If `take` fails, its cause stands. */
bool sorter_drain(struct sorter *sorter, row_taker *take, void *context);
