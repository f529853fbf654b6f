#include "net/console/user_panels.h"

#include "net/console/name_search.h"
#include "net/toolkit/decoded.h"

static json_object *add_info(struct data_source *source, hotshelf_value name, json_object *row)
{
    json_object *info = part_read(source, "COUPON.INFO", &name, 1);
    if (source->result == 0)
        json_object_object_del(info, "data");
    json_object_object_add(row, "info", info);
    return row;
}

json_object *panel_coupons(struct data_source *source, const struct panel_query *query)
{
    return name_search_run(source, query,
                           &(struct name_list){"coupons", "COUPON.STATUSES", .expand = add_info});
}

static int compare_open(const void *left, const void *right)
{
    int64_t a = decoded_integer(left, "open");
    int64_t b = decoded_integer(right, "open");
    return a != b ? (a < b) - (a > b)
                  : bytes_compare(decoded_text(left, "kind"), decoded_text(right, "kind"));
}

/* Those with the most open todos come first. */
json_object *panel_kinds(struct data_source *source, const struct panel_query *query)
{
    const hotshelf_value *reply = data_source_read(source, "TODO.KINDS", NULL, 0);
    if (!reply)
        return panel_of("kinds", part_placeholder(source));
    g_autoptr(GString) pattern = name_search_pattern(query);
    g_autofree hotshelf_value *kinds = g_new(hotshelf_value, reply->list.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < reply->list.count; i++)
        if (name_matches(pattern, decoded_text(&reply->list.items[i], "kind")))
            kinds[count++] = reply->list.items[i];
    qsort(kinds, count, sizeof *kinds, compare_open);
    size_t first = MIN(count, (size_t)query->skip);
    hotshelf_value shown = {HOTSHELF_LIST,
                            {.list = {kinds + first, MIN(count - first, (size_t)query->count)}}};
    return panel_of("kinds", json_of_value(&shown));
}

/* A wallet is shown in these stages, and a grant's `status` is the word of its stage. */
static const char *const stages[][2] = {
    {"CHECKOUT", "usable"}, {"STATE", "held"},    {"CHECKOUT", "paused"}, {"CHECKOUT", "blocked"},
    {"STATE", "used"},      {"STATE", "expired"}, {"STATE", "revoked"}};

static json_object *read_wallet(struct data_source *source, const struct panel_query *query)
{
    json_object *grants = json_object_new_array();
    int64_t left = query->count;
    for (int64_t stage = query->stage; stage < (int64_t)COUNT_OF(stages) && left > 0; stage++) {
        hotshelf_value args[] = {query_arg(&query->name),
                                 typed_word(stages[stage][0]),
                                 typed_word(stages[stage][1]),
                                 typed_word("AFTER"),
                                 hotshelf_arg_integer(stage == query->stage ? query->after : 0),
                                 typed_word("LIMIT"),
                                 hotshelf_arg_integer(left)};
        const hotshelf_value *reply =
            data_source_read(source, "COUPON.WALLET", args, COUNT_OF(args));
        if (!reply) {
            json_object_put(grants);
            return part_placeholder(source);
        }
        for (size_t i = 0; i < reply->list.count; i++, left--) {
            json_object *grant = panel_of("stage", json_object_new_int64(stage));
            json_add_text(grant, "status", stages[stage][1]);
            part_merge(grant, &reply->list.items[i]);
            json_object_object_del(grant, "data");
            json_object_array_add(grants, grant);
        }
    }
    return grants;
}

/* TODO.GATE is not used, since on a shard it would count in the metrics of gates. */
json_object *panel_user(struct data_source *source, const struct panel_query *query)
{
    hotshelf_value args[] = {query_arg(&query->name), typed_word("OFFSET"),
                             hotshelf_arg_integer(query->skip), typed_word("LIMIT"),
                             hotshelf_arg_integer(query->count)};
    json_object *panel = panel_of("todos", part_read(source, "TODO.EXPLAIN", args, COUNT_OF(args)));
    json_object_object_add(panel, "grants", read_wallet(source, query));
    return panel;
}
