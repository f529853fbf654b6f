/* The columns of todo files and board files, which export writes and import reads. */
#pragma once

#include "hotshelf.h"
#include "net/connectors/files/row_file.h"

enum todo_column {
    TODO_COLUMN_USER,
    TODO_COLUMN_KIND,
    TODO_COLUMN_REF,
    TODO_COLUMN_LEVEL,
    TODO_COLUMN_STATE,
    TODO_COLUMN_PRIORITY,
    TODO_COLUMN_START,
    TODO_COLUMN_DUE,
    TODO_COLUMN_DATA,
    TODO_COLUMN_VERSION,
    TODO_COLUMN_CREATED,
    TODO_COLUMN_ENDED,
    TODO_COLUMN_REASON,
    TODO_COLUMN_FORGET,
    TODO_COLUMN_ESCALATED,
    TODO_COLUMN_BASE_LEVEL,
    TODO_COLUMNS,
};

/* The fields of a todo's reply, and then the three that a reply leaves out. */
extern const struct file_column file_columns_todo[TODO_COLUMNS];

enum board_column {
    BOARD_COLUMN_MEMBER,
    BOARD_COLUMN_GROUP,
    BOARD_COLUMN_RANK,
    BOARD_COLUMN_SCORE,
    BOARD_COLUMN_METRICS
};

#define COLUMN_NAME_SIZE 72

struct board_file_columns {
    struct file_column columns[ROW_FILE_COLUMNS_MAX];
    size_t count;
    uint32_t windowed; /* a bit for each column */
    char names[ROW_FILE_COLUMNS_MAX][COLUMN_NAME_SIZE];
    char period[COLUMN_NAME_SIZE]; /* the current one, or empty */
};

/*
 * Fills it in from a reply to BOARD.INFO. Metrics keep their names: if one is called `score`, the
 * board's own score column becomes `board.score`.
 */
void file_columns_of_board(struct board_file_columns *layout, const hotshelf_value *info);
