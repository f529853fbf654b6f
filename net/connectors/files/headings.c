#include "net/connectors/files/headings.h"

#include "engine/values/status.h"
#include "net/connectors/files/cell_text.h"

#define COMPARED_MAX 80 /* bytes; no column's name is longer */
#define LONG_NAME 7     /* a name this long is still recognized with two typos */

/* Normalizes a heading: letter case, spaces, hyphens and underscores do not count. */
static char *loosen(const char *heading)
{
    char *loose = g_utf8_casefold(heading, -1);
    char *end = loose;
    for (const char *at = loose, *next; *at; at = next) {
        next = g_utf8_next_char(at);
        struct bytes letter = cell_text_trim((struct bytes){at, (size_t)(next - at)});
        if (*at != '-' && *at != '_')
            end = (char *)memmove(end, letter.data, letter.size) + letter.size;
    }
    *end = 0;
    return loose;
}

static bool are_alike(const char *heading, const char *name, const char *suffix)
{
    g_autofree char *longer = g_strconcat(name, suffix, NULL);
    g_autofree char *valid = g_utf8_make_valid(longer, -1);
    g_autofree char *a = loosen(heading);
    g_autofree char *b = loosen(valid);
    return strcmp(a, b) == 0;
}

/* Finds no column if two match. */
static int find_alike(const struct row_file *file, const char *heading, const char *suffix)
{
    int found = ROW_FILE_NO_COLUMN;
    for (int i = 0, count = 0; i < (int)file->column_count; i++)
        if (are_alike(heading, file->columns[i].name, suffix))
            found = count++ == 0 ? i : ROW_FILE_NO_COLUMN;
    return found;
}

int headings_named(const struct row_file *file, const char *name)
{
    for (int i = 0; i < (int)file->column_count; i++)
        if (strcmp(name, file->columns[i].name) == 0)
            return i;
    int found = find_alike(file, name, "");
    if (found >= 0)
        return found;
    found = find_alike(file, name, "id");
    return found >= 0 && file->columns[found].type == COLUMN_NAME ? found : ROW_FILE_NO_COLUMN;
}

int headings_find(const struct row_file *file, const char *heading)
{
    for (guint i = 0; i < file->ignored->len; i++)
        if (are_alike(heading, file->ignored->pdata[i], ""))
            return ROW_FILE_IGNORED;
    const char *name = heading;
    for (guint i = 0; i < file->renames->len; i++) {
        const char *rename = file->renames->pdata[i];
        const char *equals = strrchr(rename, '=');
        g_autofree char *from = g_strndup(rename, (size_t)(equals - rename));
        name = are_alike(heading, from, "") ? equals + 1 : name;
    }
    return headings_named(file, name);
}

/* Whether at most so many letters were added, dropped, changed or swapped with the next. */
static bool is_within(const char *a, const char *b, int typos)
{
    for (; *a && *a == *b; a++)
        b++;
    if (*a == *b || typos == 0)
        return *a == *b;
    return (*a && is_within(a + 1, b, typos - 1)) || (*b && is_within(a, b + 1, typos - 1)) ||
           (*a && *b && is_within(a + 1, b + 1, typos - 1)) ||
           (*a && *b && a[0] == b[1] && a[1] == b[0] && is_within(a + 2, b + 2, typos - 1));
}

/* As in "Due date", "dueAt" and "Tips (CNY)". */
static bool has_word(const char *heading, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf(
        "(?<![A-Za-z])(?i:%s)(?![a-z])|[a-z](?=[A-Z])(?i:%s)(?![a-z])", escaped, escaped);
    return g_regex_match_simple(pattern, heading, 0, 0);
}

static bool resembles(const char *heading, const char *name)
{
    static const char *const suffixes[] = {"", "at", "date", "time", "id", "name"};
    g_autofree char *plain = g_str_to_ascii(heading, "C");
    g_autofree char *loose = loosen(plain);
    g_autofree char *loose_name = loosen(name);
    size_t size = strlen(loose);
    size_t name_size = strlen(loose_name);
    int typos = name_size >= LONG_NAME ? 2 : name_size > 1;
    if (!strpbrk(loose, "abcdefghijklmnopqrstuvwxyz"))
        return false; /* it is in another script */
    for (size_t i = 0; i < COUNT_OF(suffixes) && size <= COMPARED_MAX; i++) {
        if (!g_str_has_suffix(loose, suffixes[i]))
            continue;
        g_autofree char *stem = g_strndup(loose, size - strlen(suffixes[i]));
        if (is_within(stem, loose_name, typos))
            return true;
    }
    return has_word(plain, name);
}

uint32_t headings_resembled(const struct row_file *file, const char *heading)
{
    uint32_t columns = 0;
    for (size_t i = 0; i < file->column_count; i++) {
        const struct file_column *column = &file->columns[i];
        bool is_like = column->type != COLUMN_DERIVED && resembles(heading, column->name);
        for (const char *const *other = column->synonyms; other && *other && !is_like; other++)
            is_like = has_word(heading, *other);
        columns |= (uint32_t)is_like << i;
    }
    return columns & ~file->constant;
}

void headings_take(struct row_file *file, int column)
{
    if (file->constant >> column & 1)
        row_file_fault(file, column,
                       "it is in the file, and in --set too; drop that, or use --ignore");
    file->present |= 1U << column;
}

void headings_pass_over(struct row_file *file, const char *heading, uint32_t missing)
{
    if (missing)
        row_file_fault(file, ROW_FILE_NO_COLUMN,
                       "column %s looks like %s, which is missing; use --rename or --ignore",
                       QUOTE(bytes_of(heading)), file->columns[__builtin_ctz(missing)].name);
    else if (!g_ptr_array_find_with_equal_func(file->passed_over, heading, g_str_equal, NULL))
        g_ptr_array_add(file->passed_over, g_strdup(heading));
}

void headings_check_renames(struct row_file *file)
{
    g_autofree char *list = headings_list(file);
    for (guint i = 0; i < file->renames->len; i++) {
        const char *rename = file->renames->pdata[i];
        int column = headings_named(file, strrchr(rename, '=') + 1);
        if (column < 0)
            row_file_fault(file, ROW_FILE_NO_COLUMN, "--rename %s must end in one of %s",
                           QUOTE(bytes_of(rename)), list);
        else if (file->present && !(file->present >> column & 1))
            row_file_fault(file, ROW_FILE_NO_COLUMN, "it has no heading for --rename %s",
                           QUOTE(bytes_of(rename)));
    }
}

char *headings_list(const struct row_file *file)
{
    GString *list = g_string_new("");
    for (size_t i = 0; i < file->column_count; i++)
        if (file->columns[i].type != COLUMN_DERIVED)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", file->columns[i].name);
    return g_string_free(list, FALSE);
}
