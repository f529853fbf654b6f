#include "net/console/name_search.h"

/* Bytes that are not UTF-8 stay as they are. */
static GString *fold_case(struct bytes text)
{
    GString *folded = g_string_sized_new(text.size);
    for (const char *at = text.data, *stop; text.size > 0 && at < text.data + text.size;
         at = stop + 1) {
        bool is_valid = g_utf8_validate_len(at, (gsize)(text.data + text.size - at), &stop);
        g_autofree char *run = g_utf8_casefold(at, stop - at);
        g_string_append(folded, run);
        if (is_valid)
            break;
        g_string_append_c(folded, *stop);
    }
    return folded;
}

GString *name_search_pattern(const struct panel_query *query)
{
    return fold_case((struct bytes){query->search.bytes, query->search.size});
}

bool name_matches(const GString *pattern, struct bytes name)
{
    if (pattern->len == 0)
        return true;
    g_autoptr(GString) folded = fold_case(name);
    return memmem(folded->str, folded->len, pattern->str, pattern->len) != NULL;
}

static struct bytes name_in(const hotshelf_value *row)
{
    if (row->type == HOTSHELF_BYTES || (row->type != HOTSHELF_MAP && !typed_list(row).count))
        return typed_text(row);
    return typed_text(&row->list.items[row->type == HOTSHELF_MAP]);
}

struct search {
    const struct name_list *list;
    GString *pattern;
    struct query_text from;
    size_t wanted, found, seen;
    json_object *rows;
    struct query_text names[PANEL_ROWS_MAX];
};

/* It asks for one row more than it looks at, which is where to go on. False if the read fails. */
static bool search_batch(struct data_source *source, struct search *search)
{
    size_t batch = search->pattern->len > 0 ? SEARCH_BATCH : search->wanted;
    hotshelf_value args[COUNT_OF(search->list->args) + 4];
    memcpy(args, search->list->args, sizeof search->list->args);
    size_t count = query_add_option(args, search->list->count, "FROM", &search->from);
    args[count++] = typed_word("LIMIT");
    args[count++] = hotshelf_arg_integer((int64_t)batch + 1);
    const hotshelf_value *reply = data_source_read(source, search->list->command, args, count);
    hotshelf_items rows = typed_list(reply);
    size_t at = 0;
    for (; at < MIN(rows.count, batch) && search->found < search->wanted; at++) {
        if (!name_matches(search->pattern, name_in(&rows.items[at])))
            continue;
        query_text_set(&search->names[search->found++], name_in(&rows.items[at]));
        json_object_array_add(search->rows, json_of_value(&rows.items[at]));
    }
    search->seen += at;
    search->from.is_given = false;
    if (at < rows.count)
        query_text_set(&search->from, name_in(&rows.items[at]));
    return reply != NULL;
}

json_object *name_search_run(struct data_source *source, const struct panel_query *query,
                             const struct name_list *list)
{
    g_autoptr(GString) pattern = name_search_pattern(query);
    struct search search = {list, pattern, query->from, (size_t)query->count,
                            .rows = json_object_new_array()};
    do {
        if (!search_batch(source, &search)) {
            json_object_put(search.rows);
            return panel_of(list->part, part_placeholder(source));
        }
    } while (search.from.is_given && search.found < search.wanted &&
             search.seen < SEARCH_NAMES_MAX);
    for (size_t i = 0; list->expand && i < search.found; i++) {
        json_object *row = json_object_get(json_object_array_get_idx(search.rows, i));
        json_object_array_put_idx(search.rows, i,
                                  list->expand(source, query_arg(&search.names[i]), row));
    }
    json_object *panel = panel_of(list->part, search.rows);
    if (search.from.is_given)
        json_object_object_add(panel, "next",
                               json_of_value((hotshelf_value[]){query_arg(&search.from)}));
    return panel;
}
