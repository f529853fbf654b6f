/* Restores boards, with their bans and the periods that the server still had. */
#include "engine/values/status.h"
#include "net/connectors/sql/restorer.h"
#include "net/toolkit/json.h"

#define LOAD "restore"

struct board_restorer {
    struct restorer *restorer;
    const hotshelf_value *board; /* its row */
    GStrv words;                 /* of its metrics */
    int64_t rows;                /* of the period in hand */
};

/* Values in a window cannot be set. */
static bool is_windowed(GStrv words, const char *metric)
{
    for (; words[0] && words[1] && words[2] && words[3]; words++)
        if (strcmp(words[0], "METRIC") == 0 && strcmp(words[1], metric) == 0 &&
            strcmp(words[3], "WINDOW") == 0)
            return true;
    return false;
}

static bool define(const struct board_restorer *boards, hotshelf_value formula)
{
    const struct table *table = &tables[MIRROR_BOARDS];
    hotshelf_value row[TABLE_WIDTH_MAX];
    memcpy(row, boards->board, table->width * sizeof *row);
    *COLUMN(table, row, "formula") = formula;
    if (COLUMN(table, row, "period_unit")->type == HOTSHELF_NULL)
        *COLUMN(table, row, "keep_periods") = *COLUMN(table, row, "grace_ms") = (hotshelf_value){0};
    ADD(boards->restorer, row[0]);
    restorer_add_options(boards->restorer, table, row);
    for (GStrv word = boards->words; *word; word++)
        ADD(boards->restorer, typed_word(*word));
    return restorer_send(boards->restorer, "BOARD.DEFINE");
}

static bool stage_member(const struct table *table, const hotshelf_value *row, void *context)
{
    struct board_restorer *boards = context;
    struct restorer *restorer = boards->restorer;
    const hotshelf_value *group = COLUMN(table, row, "group_name");
    hotshelf_value text = sql_value_keep(*COLUMN(table, row, "metrics"), restorer->texts);
    json_object *metrics = text.type == HOTSHELF_BYTES ? json_tokener_parse(text.bytes.data) : NULL;
    ADD(restorer, row[0], typed_word(LOAD), hotshelf_arg_integer(boards->rows + 1), row[2]);
    if (group->type != HOTSHELF_NULL)
        ADD(restorer, typed_word("GROUP"), *group);
    ADD(restorer, typed_word("METRICS"));
    guint without_metrics = restorer->args->len;
    if (json_object_is_type(metrics, json_type_object)) {
        json_object_iter each;
        json_object_object_foreachC(metrics, each)
        {
            if (!is_windowed(boards->words, each.key))
                ADD(restorer, typed_word(each.key), typed_word(json_line(each.val)));
        }
    }
    bool has_metrics = restorer->args->len > without_metrics;
    bool is_well = !has_metrics || restorer_send(restorer, "BOARD.STAGE");
    boards->rows += has_metrics;
    g_array_set_size(restorer->args, 0);
    json_object_put(metrics);
    return is_well;
}

/* An ended period has its own formula, which the board is given while that is loaded. */
static bool restore_period(struct board_restorer *boards, const hotshelf_value *period)
{
    struct restorer *restorer = boards->restorer;
    struct mirror *mirror = restorer->mirror;
    if (!define(boards, *COLUMN(&tables[MIRROR_PERIODS], period, "formula")) ||
        !restorer_drain(restorer))
        return false;
    const hotshelf_value begin[] = {period[0], typed_word(LOAD), typed_word("PERIOD"), period[1],
                                    typed_word("AMEND")};
    int result = hotshelf_call(mirror->entry, "BOARD.STAGE.BEGIN", begin,
                               decoded_bytes(&period[1]).size > 0 ? COUNT_OF(begin) : 2, NULL);
    if (result == HOTSHELF_NOT_FOUND) { /* its KEEP has ended meanwhile, or it has yet to begin */
        if (typed_integer(COLUMN(&tables[MIRROR_PERIODS], period, "ends_at")) > restorer->now_ms)
            restorer_refuse(restorer, bytes_of(hotshelf_message(mirror->entry)));
        return true;
    }
    if (result)
        return (result < 0 ? mirror_fail : mirror_stop)(mirror, "%s",
                                                        hotshelf_message(mirror->entry));
    boards->rows = 0;
    restorer->counts[MIRROR_PERIODS]++;
    return restorer_read(
               restorer, MIRROR_BOARD_ROWS,
               CLAUSE("WHERE board = ? AND period = ? ORDER BY list_order", period[0], period[1]),
               stage_member, boards) &&
           SEND(restorer, "BOARD.STAGE.SWAP", period[0], typed_word(LOAD),
                hotshelf_arg_integer(boards->rows));
}

/* A period that had closed with windows would come back with other scores, so it stays in the
 * archive. */
static bool restore_board(struct restorer *restorer, const hotshelf_value *board)
{
    const struct table *table = &tables[MIRROR_BOARDS];
    struct bytes metrics = decoded_bytes(COLUMN(table, board, "metrics"));
    g_autofree char *text = g_strndup(metrics.data ? metrics.data : "", metrics.size);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    struct board_restorer boards = {restorer, board, words};
    bool has_windows = g_regex_match_simple(" sum WINDOW \\d", text, G_REGEX_RAW, 0);
    if (has_windows)
        cli_error(CLI_OK, "board %s comes back with empty windows, and without its closed periods",
                  QUOTE(decoded_bytes(board)));
    SCOPED_ROW_LIST periods = row_list_new(tables[MIRROR_PERIODS].width);
    bool is_well =
        table_read(&restorer->mirror->database, &tables[MIRROR_PERIODS],
                   CLAUSE(has_windows ? LIVE " AND board = ? AND state = 'open' ORDER BY period"
                                      : LIVE " AND board = ? ORDER BY period",
                          board[0]),
                   row_list_take, &periods);
    for (size_t i = 0; i < periods.count && is_well; i++)
        is_well = restore_period(&boards, row_list_at(&periods, i));
    return is_well && define(&boards, *COLUMN(table, board, "formula"));
}

static bool put_ban(const struct table *table, const hotshelf_value *row, void *restorer)
{
    (void)table;
    return SEND(restorer, "BOARD.BAN", row[0], row[1]);
}

bool restore_boards(struct restorer *restorer)
{
    SCOPED_ROW_LIST boards = row_list_new(tables[MIRROR_BOARDS].width);
    bool is_well = restorer_read(restorer, MIRROR_BOARDS, ALL_ROWS(LIVE), row_list_take, &boards);
    for (size_t i = 0; i < boards.count && is_well; i++)
        is_well = restore_board(restorer, row_list_at(&boards, i));
    return is_well && restorer_read(restorer, MIRROR_BANS, ALL_ROWS(LIVE), put_ban, restorer);
}
