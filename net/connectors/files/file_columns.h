/* The columns of the files that go both out and in. */
#pragma once

#include "hotshelf.h"
#include "net/connectors/files/row_file.h"

enum todo_column {
    LAYOUT_USER,
    LAYOUT_KIND,
    LAYOUT_REF,
    LAYOUT_LEVEL,
    LAYOUT_STATE,
    LAYOUT_PRIORITY,
    LAYOUT_START,
    LAYOUT_DUE,
    LAYOUT_DATA,
    LAYOUT_VERSION,
    LAYOUT_CREATED,
    LAYOUT_ENDED,
    LAYOUT_REASON,
    LAYOUT_FORGET,
    LAYOUT_ESCALATED,
    LAYOUT_BASE_LEVEL,
    LAYOUT_TODO_COLUMNS,
};

/* A todo's reply, and then what a reply does not show. */
extern const struct column layout_todo[LAYOUT_TODO_COLUMNS];

enum board_column { LAYOUT_MEMBER, LAYOUT_GROUP, LAYOUT_RANK, LAYOUT_SCORE, LAYOUT_METRICS };

#define LAYOUT_NAME_SIZE 72

struct board_layout {
    struct column columns[SHEET_COLUMNS_MAX];
    size_t count;
    uint32_t windowed; /* a bit for each column */
    char names[SHEET_COLUMNS_MAX][LAYOUT_NAME_SIZE];
    char period[LAYOUT_NAME_SIZE]; /* the current one, or empty */
};

/*
 * From BOARD.INFO. Metrics keep their names. If one is called `score`, say, the board's own score
 * gives way, and is `board.score`.
 */
void layout_board(struct board_layout *layout, const hotshelf_value *info);
