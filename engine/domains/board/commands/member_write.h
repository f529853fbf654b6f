/* What BOARD.RECORD, BOARD.SET and BOARD.STAGE share: putting a request's values into a member. */
#pragma once

#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/write_target.h"

enum { COLUMN_METRIC, COLUMN_VALUE };

static const struct param member_write_columns[] = {
    [COLUMN_METRIC] = {.name = "name",
                       .type = PARAM_IDENTIFIER,
                       .help = "One of the board's metrics."},
    [COLUMN_VALUE] = {.name = "value",
                      .type = PARAM_DECIMAL,
                      .help = "A number, with no more decimals than the board's SCALE."},
};

#define METRICS_LIST                                                                               \
    .keyword = "METRICS", .type = PARAM_LIST, .min = 1, COLUMNS(member_write_columns)

#define GROUP_TO_JOIN                                                                              \
    BOARD_GROUP_OPTION,                                                                            \
        .help = "Moves the member to this group, where it is ranked as well as board-wide.",       \
        .if_omitted = "its current group, if any"

#define AHEAD_MAX_MS (60 * SECOND_MS) /* of a record's AT */

struct member_write {
    struct write_target target;
    struct bytes member, group;
    int64_t at_ms;
    bool overwrites; /* rather than folding */
    /* Optional: a fact that is emitted unless the write is refused, even if nothing else is. */
    const struct fact_type *receipt_type;
    const void *receipt;
};

/* The values are the request's list. Replies the new score, or null if nobody is ranked. */
hotshelf_status member_write(struct call *call, const struct board *board,
                             const struct member_write *write);

/* The probe of a command that names the board and the member first. */
void member_write_probe(struct probe *probe, struct view *view, const struct root *root);

/* Asks for a member of a period, which may be zero, and for what it carries. */
void member_write_probe_in(struct probe *probe, struct view *view, const struct board *board,
                           shm_ref period, struct bytes member);
