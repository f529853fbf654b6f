/* Walks a state that nobody writes to, and puts out its rows, in an order that repeats. */
#pragma once

#include "engine/runtime/offline.h"
#include "net/connectors/files/file_columns.h"
#include "net/connectors/files/row_writer.h"
#include "net/toolkit/progress.h"
#include "net/toolkit/local_reader.h"

struct export
{
    struct offline *data;
    struct reading reading;
    struct rows_out out;
    const char *subject; /* the board; or, if given, the only kind or coupon */
    const char *period;  /* optional */
    struct board_layout layout;
    struct progress progress;
    struct refusal refusal;
};

/* Each may refuse, before it has put anything out. */
hotshelf_status export_todos(struct export *export);
hotshelf_status export_board(struct export *export);
hotshelf_status export_grants(struct export *export);
