/* Writes loaded data as rows. The same data always gives the same order. */
#pragma once

#include "engine/runtime/offline.h"
#include "net/connectors/files/file_columns.h"
#include "net/connectors/files/row_writer.h"
#include "net/toolkit/local_reader.h"
#include "net/toolkit/progress.h"

struct export
{
    struct offline *data;
    struct local_reader reader;
    struct row_writer out;
    const char *subject; /* the board; or, if given, the only kind or coupon */
    const char *period;  /* optional */
    struct board_file_columns layout;
    struct progress progress;
    struct refusal refusal;
};

/* Each may refuse, but only before it has written a row. */
hotshelf_status export_todos(struct export *export);
hotshelf_status export_board(struct export *export);
hotshelf_status export_grants(struct export *export);
