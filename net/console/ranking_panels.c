#include "net/console/ranking_panels.h"

#include "net/console/name_search.h"

#define TOP_ROWS 10
#define PERIODS_SHOWN 31
#define SCAN_BATCH 100

static json_object *read_periods(struct data_source *source, hotshelf_value board, int64_t ended)
{
    hotshelf_value args[] = {board, typed_word("LIMIT"), hotshelf_arg_integer(ended)};
    return part_read(source, "BOARD.PERIODS", args, COUNT_OF(args));
}

static json_object *add_top(struct data_source *source, hotshelf_value name, json_object *row)
{
    json_object *board = panel_of("board", row);
    json_object_object_add(board, "periods", read_periods(source, name, 0));
    hotshelf_value args[] = {name, hotshelf_arg_integer(TOP_ROWS)};
    json_object_object_add(board, "top", part_read(source, "BOARD.TOP", args, COUNT_OF(args)));
    return board;
}

json_object *panel_boards(struct data_source *source, const struct panel_query *query)
{
    return name_search_run(source, query,
                           &(struct name_list){"boards", "BOARD.NAMES", .expand = add_top});
}

static size_t add_selection(hotshelf_value *args, size_t count, const struct panel_query *query)
{
    count = query_add_option(args, count, "PERIOD", &query->period);
    return query_add_option(args, count, "GROUP", &query->group);
}

json_object *panel_board(struct data_source *source, const struct panel_query *query)
{
    hotshelf_value name = query_arg(&query->name);
    json_object *panel = panel_of("periods", read_periods(source, name, PERIODS_SHOWN));
    hotshelf_value args[9] = {name, hotshelf_arg_integer(query->count), typed_word("OFFSET"),
                              hotshelf_arg_integer(query->skip), typed_word("WITHMETRICS")};
    json_object_object_add(panel, "top",
                           part_read(source, "BOARD.TOP", args, add_selection(args, 5, query)));
    return panel;
}

json_object *panel_groups(struct data_source *source, const struct panel_query *query)
{
    struct name_list list = {"groups", "BOARD.GROUPS", {query_arg(&query->name)}};
    list.count = query_add_option(list.args, 1, "PERIOD", &query->period);
    return name_search_run(source, query, &list);
}

json_object *panel_member(struct data_source *source, const struct panel_query *query)
{
    hotshelf_value board = query_arg(&query->name);
    hotshelf_value member = query_arg(&query->member);
    json_object *panel = panel_of("periods", read_periods(source, board, 0));
    /* BOARD.RANK is NOT_FOUND for a period as for a member. This tells which. */
    hotshelf_value top[6] = {board, hotshelf_arg_integer(1)};
    json_object_object_add(panel, "top",
                           part_read(source, "BOARD.TOP", top, add_selection(top, 2, query)));
    hotshelf_value rank[6] = {board, member};
    json_object_object_add(panel, "standing",
                           part_read(source, "BOARD.RANK", rank, add_selection(rank, 2, query)));
    hotshelf_value trend[] = {board, member, typed_word("LIMIT"),
                              hotshelf_arg_integer(PERIODS_SHOWN)};
    json_object_object_add(panel, "history",
                           part_read(source, "BOARD.HISTORY", trend, COUNT_OF(trend)));
    return panel;
}

/* Keys have no order, so a page ends where a read does, and `next` is SCAN's cursor. */
json_object *panel_sorted_sets(struct data_source *source, const struct panel_query *query)
{
    g_autoptr(GString) pattern = name_search_pattern(query);
    json_object *keys = json_object_new_array();
    int64_t cursor = query->after;
    int64_t batch = pattern->len > 0 ? SCAN_BATCH : query->count;
    for (int64_t seen = 0; seen < SEARCH_NAMES_MAX; seen += MAX(batch, SCAN_BATCH)) {
        hotshelf_value args[] = {hotshelf_arg_integer(cursor), typed_word("COUNT"),
                                 hotshelf_arg_integer(batch)};
        hotshelf_items page = typed_list(data_source_read(source, "SCAN", args, COUNT_OF(args)));
        if (page.count != 2 || !parse_integer(typed_text(page.items), &cursor)) {
            json_object_put(keys);
            return panel_of("keys", part_placeholder(source));
        }
        hotshelf_items found = typed_list(&page.items[1]);
        for (size_t i = 0; i < found.count; i++)
            if (name_matches(pattern, typed_text(&found.items[i])))
                json_object_array_add(keys, json_of_value(&found.items[i]));
        if (cursor == 0 || json_object_array_length(keys) >= (size_t)query->count)
            break;
    }
    json_object *panel = panel_of("keys", keys);
    if (cursor != 0)
        json_object_object_add(panel, "next", json_object_new_int64(cursor));
    return panel;
}

json_object *panel_sorted_set(struct data_source *source, const struct panel_query *query)
{
    hotshelf_value key = query_arg(&query->name);
    json_object *panel =
        panel_of("members", part_read(source, "ZCARD", (hotshelf_value[]){key}, 1));
    hotshelf_value range[] = {key, hotshelf_arg_integer(query->skip),
                              hotshelf_arg_integer(query->skip + query->count - 1),
                              typed_word("WITHSCORES")};
    json_object_object_add(panel, "top", part_read(source, "ZREVRANGE", range, COUNT_OF(range)));
    hotshelf_value rank[] = {key, query_arg(&query->member), typed_word("WITHSCORE")};
    if (query->member.is_given)
        json_object_object_add(panel, "standing",
                               part_read(source, "ZREVRANK", rank, COUNT_OF(rank)));
    return panel;
}
