/* Writes loaded data as rows. The same data always gives the same order. */
#pragma once

#include "net/connectors/files/export_sources.h"
#include "net/connectors/files/file_columns.h"
#include "net/connectors/files/row_writer.h"
#include "net/toolkit/local_reader.h"
#include "net/toolkit/progress.h"

struct export
{
    struct export_sources *sources;
    struct local_reader reader; /* of the source that has the board, or else the catalog */
    struct row_writer out;
    const char *subject; /* the board; or, if given, the only kind or coupon */
    bool is_partial;     /* the sources are only some of a cluster's shards */
    const char *period;  /* optional */
    struct board_file_columns layout;
    void *own; /* for the export at hand */
    struct progress progress;
    struct refusal refusal;
};

/* Each may refuse, but only before it has written a row. */
hotshelf_status export_todos(struct export *export);
hotshelf_status export_board(struct export *export);

/* These are for the exports of other folders. */

/* Runs a read whose one argument is the subject. Null, with `refusal` filled in, if it refuses. */
const hotshelf_value *export_read_subject(struct export *export, const struct command *command);

/* Whether there is no subject, or the record has it under that key. */
bool export_wants(const struct export *export, const hotshelf_value *record, const char *key);

/* In order of name. Meanwhile, `reader` is of the source that has the user. */
void export_each_user(struct export *export, enum offline_users which,
                      void (*visit)(struct export *export, struct bytes user));
