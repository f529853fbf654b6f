/* `hotshelf sql query`. */
#include "net/connectors/sql/actions.h"
#include "net/toolkit/json.h"

#include <errno.h>

/* A database may call NaN or Infinity a number, and MySQL may pad one with zeros. JSON has neither.
 */
static bool is_json_number(struct bytes text)
{
    size_t first = text.size > 0 && text.data[0] == '-';
    return first < text.size && g_ascii_isdigit(text.data[first]) &&
           (text.data[first] != '0' || first + 1 == text.size ||
            !g_ascii_isdigit(text.data[first + 1]));
}

static bool print_row(const struct result_row *row, void *context)
{
    struct buffer *line = context;
    line->size = 0;
    for (size_t i = 0; i < row->width; i++) {
        const struct cell *cell = &row->cells[i];
        hotshelf_value name = typed_word(row->names[i]);
        hotshelf_value value =
            cell->text.data ? words_arg(cell->text) : (hotshelf_value){HOTSHELF_NULL};
        buffer_append(line, i ? "," : "{", 1);
        json_append(line, &name);
        buffer_append(line, ":", 1);
        if (cell->is_number && cell->text.data && is_json_number(cell->text))
            buffer_append(line, cell->text.data, cell->text.size);
        else
            json_append(line, &value);
    }
    buffer_append(line, "}\n", 2);
    return !line->failed && fwrite(line->data, 1, line->size, stdout) == line->size;
}

int sql_query(struct database *database, const char *query)
{
    struct buffer line = {0};
    bool is_connected = database_connect(database);
    bool is_well = is_connected && database_begin(database) &&
                   database_run(database, &(struct statement){query, .visit = print_row, &line});
    buffer_free(&line);
    if (!is_well)
        return cli_error(is_connected ? CLI_FAILED : CLI_UNUSABLE, "%s", database->failure.text);
    return fflush(stdout) == 0
               ? CLI_OK
               : cli_error(CLI_FAILED, "cannot write the rows: %s", strerror(errno));
}
