#include "net/connectors/files/file_columns.h"

#include "engine/domains/todo/model/todo_constants.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"
#include "shm/containers/text.h"

#include <stdio.h>

const struct file_column file_columns_todo[TODO_COLUMNS] = {
    {"user", COLUMN_NAME, .is_required = true, .is_key = true},
    {"kind", COLUMN_NAME, .is_required = true, .is_key = true},
    {"ref", COLUMN_NAME, .is_required = true, .is_key = true},
    {"level", COLUMN_CHOICE, .choices = todo_level_words},
    {"state", COLUMN_CHOICE, .choices = todo_real_state_words,
     .synonyms = WORDS_OF("status", "状态")},
    {"priority", COLUMN_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    {"start", COLUMN_TIME, .synonyms = WORDS_OF("begin", "begins", "开始")},
    {"due", COLUMN_TIME, .is_deadline = true,
     .synonyms = WORDS_OF("deadline", "expires", "expiry", "expiration", "截止", "到期")},
    {"data", COLUMN_TEXT, .max = TEXT_MAX},
    {"version", COLUMN_INTEGER, .min = 1, .max = UINT32_MAX, .marks_export = true},
    {"created", COLUMN_TIME, .marks_export = true},
    {"ended", COLUMN_TIME},
    {"reason", COLUMN_TEXT, .max = TODO_REASON_MAX},
    {"forget", COLUMN_TIME, .is_deadline = true},
    {"escalated", COLUMN_INTEGER, .max = 1, .marks_export = true},
    {"base_level", COLUMN_CHOICE, .choices = todo_level_words},
};

void file_columns_of_board(struct board_file_columns *layout, const hotshelf_value *info)
{
    hotshelf_items metrics = hotshelf_field(info, "metric")->list;
    *layout = (struct board_file_columns){
        {{"member", COLUMN_NAME, .is_required = true, .is_key = true},
         {"group", COLUMN_NAME},
         {"rank", COLUMN_DERIVED, .marks_export = true},
         {"score", COLUMN_DERIVED}},
        MIN(BOARD_COLUMN_METRICS + metrics.count, ROW_FILE_COLUMNS_MAX)};
    struct bytes period = decoded_text(info, "current");
    bytes_copy(layout->period, (struct bytes){period.data, MIN(period.size, COLUMN_NAME_SIZE - 1)});
    for (size_t i = BOARD_COLUMN_METRICS; i < layout->count; i++) {
        const hotshelf_value *metric = &metrics.items[i - BOARD_COLUMN_METRICS];
        struct bytes name = decoded_text(metric, "name");
        snprintf(layout->names[i], COLUMN_NAME_SIZE, "%.*s", (int)name.size, name.data);
        layout->columns[i] = (struct file_column){layout->names[i], COLUMN_DECIMAL,
                                                  .max = decoded_integer(info, "scale")};
        layout->windowed |= (uint32_t)(decoded_integer(metric, "window") > 0) << i;
        static const char *const longer[] = {"board.member", "board.group", "board.rank",
                                             "board.score"};
        for (size_t j = 0; j < BOARD_COLUMN_METRICS; j++)
            if (is_word(name, layout->columns[j].name))
                layout->columns[j].name = longer[j];
    }
}
