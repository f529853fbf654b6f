#include "net/cli/terminal/reply_printer.h"

#include "engine/values/real.h"
#include "net/toolkit/decoded.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

struct table_column {
    GPtrArray *cells; /* of text; the heading is first */
    size_t width;
    bool has_values, has_text;
};

static bool key_is_time(struct bytes key)
{
    static const char *const keys[] = {"start",   "due",     "created", "ended",
                                       "claimed", "expires", "end",     "time"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (bytes_equal(key, bytes_of(keys[i])))
            return true;
    return false;
}

static void append_text(GString *out, struct bytes text)
{
    for (size_t at = 0; at < text.size;) {
        gunichar letter = g_utf8_get_char_validated(text.data + at, (gssize)(text.size - at));
        if (g_unichar_validate(letter) && g_unichar_isprint(letter)) {
            g_string_append_unichar(out, letter);
            at += (size_t)g_unichar_to_utf8(letter, NULL);
        } else {
            g_string_append_printf(out, "\\x%02x", (uint8_t)text.data[at++]);
        }
    }
}

static void append_value(GString *out, const hotshelf_value *value, struct bytes key);

static void append_items(GString *out, const hotshelf_value *value)
{
    bool is_map = value->type == HOTSHELF_MAP;
    g_string_append_c(out, is_map ? '{' : '[');
    for (size_t i = 0; i < value->list.count << is_map; i++) {
        bool has_key = is_map && i % 2;
        g_string_append(out, has_key ? ": " : i > 0 ? ", " : "");
        append_value(out, &value->list.items[i],
                     has_key ? decoded_bytes(&value->list.items[i - 1]) : BYTES(""));
    }
    g_string_append_c(out, is_map ? '}' : ']');
}

static void append_value(GString *out, const hotshelf_value *value, struct bytes key)
{
    if (!value || value->type == HOTSHELF_NULL)
        g_string_append_c(out, '-');
    else if (value->type == HOTSHELF_INTEGER && key_is_time(key))
        g_string_append(out, decoded_time(value->integer).text);
    else if (value->type == HOTSHELF_INTEGER)
        g_string_append_printf(out, "%" PRId64, value->integer);
    else if (value->type == HOTSHELF_REAL)
        g_string_append(out, real_text(value->real).text);
    else if (value->type == HOTSHELF_DECIMAL)
        g_string_append(out, decimal_text(value->decimal).text);
    else if (value->type == HOTSHELF_LIST || value->type == HOTSHELF_MAP)
        append_items(out, value);
    else
        append_text(out, (struct bytes){value->bytes.data, value->bytes.size});
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(letter) ? 0 : g_unichar_iswide(letter) ? 2 : 1;
    }
    return width;
}

static void add_cell(struct table_column *column, const hotshelf_value *value, struct bytes key)
{
    GString *text = g_string_new("");
    append_value(text, value, key);
    column->width = MAX(column->width, width_of(text->str));
    if (!column->cells) {
        column->cells = g_ptr_array_new_with_free_func(g_free);
    } else if (value && value->type != HOTSHELF_NULL) {
        column->has_values = true;
        column->has_text |=
            value->type == HOTSHELF_BYTES || value->type > HOTSHELF_DECIMAL || key_is_time(key);
    }
    g_ptr_array_add(column->cells, g_string_free(text, FALSE));
}

/* Leaves out the columns in which nothing is set, and frees them all. */
static void print_columns(struct table_column *columns, size_t count, bool with_headings)
{
    for (size_t row = !with_headings; row < columns->cells->len; row++) {
        g_autoptr(GString) line = g_string_new("");
        for (const struct table_column *column = columns; column < columns + count; column++) {
            const char *text = column->cells->pdata[row];
            int padding = (int)(column->width - width_of(text));
            if (column->has_values)
                g_string_append_printf(line, "%*s%s%*s  ", column->has_text ? 0 : padding, "", text,
                                       column->has_text ? padding : 0, "");
        }
        puts(g_strchomp(line->str));
    }
    for (size_t i = 0; i < count; i++)
        g_ptr_array_unref(columns[i].cells);
}

static void print_map(hotshelf_items map)
{
    struct table_column columns[2] = {{.has_values = true}, {.has_values = true, .has_text = true}};
    add_cell(&columns[0], NULL, BYTES(""));
    add_cell(&columns[1], NULL, BYTES(""));
    for (const hotshelf_value *pair = map.items; pair < map.items + 2 * map.count; pair += 2) {
        add_cell(&columns[0], pair, BYTES(""));
        add_cell(&columns[1], pair + 1, decoded_bytes(pair));
    }
    print_columns(columns, 2, false);
}

/* Whether all are lists of one length, or all maps with the same keys. */
static bool are_alike(hotshelf_items rows)
{
    const hotshelf_value *first = rows.items;
    if ((first->type != HOTSHELF_LIST && first->type != HOTSHELF_MAP) || first->list.count == 0)
        return false;
    for (const hotshelf_value *row = first; row < first + rows.count; row++) {
        if (row->type != first->type || row->list.count != first->list.count)
            return false;
        for (size_t i = 0; row->type == HOTSHELF_MAP && i < 2 * row->list.count; i += 2)
            if (!bytes_equal(decoded_bytes(&row->list.items[i]),
                             decoded_bytes(&first->list.items[i])))
                return false;
    }
    return true;
}

static void print_rows(hotshelf_items rows, const char *const *headings)
{
    bool are_maps = rows.items->type == HOTSHELF_MAP;
    size_t count = rows.items->list.count;
    bool has_headings = are_maps || (headings && g_strv_length((char **)headings) == count);
    struct table_column *columns = g_new0(struct table_column, count);
    for (size_t i = 0; i < count; i++) {
        hotshelf_value heading =
            are_maps ? rows.items->list.items[2 * i] : typed_word(has_headings ? headings[i] : "");
        add_cell(&columns[i], &heading, BYTES(""));
        for (const hotshelf_value *row = rows.items; row < rows.items + rows.count; row++)
            add_cell(&columns[i], &row->list.items[are_maps ? 2 * i + 1 : i],
                     decoded_bytes(&heading));
    }
    print_columns(columns, count, has_headings);
    g_free(columns);
}

static void print_line(const hotshelf_value *value)
{
    g_autoptr(GString) line = g_string_new("");
    append_value(line, value, BYTES(""));
    puts(line->str);
}

void reply_printer_print(const hotshelf_value *reply, const char *const *headings)
{
    if (reply->type != HOTSHELF_LIST && reply->type != HOTSHELF_MAP)
        print_line(reply);
    else if (reply->list.count == 0)
        puts("(none)");
    else if (reply->type == HOTSHELF_MAP)
        print_map(reply->list);
    else if (are_alike(reply->list))
        print_rows(reply->list, headings);
    else
        for (size_t i = 0; i < reply->list.count; i++)
            print_line(&reply->list.items[i]);
}

void reply_printer_print_lines(hotshelf_bytes text)
{
    g_autofree char *copy = g_strndup(text.data, text.size);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(copy), "\n", -1);
    for (char **line = lines; *line; line++) {
        hotshelf_value value = typed_word(g_strchomp(*line));
        print_line(&value);
    }
}
