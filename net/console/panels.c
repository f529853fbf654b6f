#include "net/console/panels.h"

#include "net/console/shard_survey.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#include <glib.h>
#include <math.h>

#define BOARDS_SHOWN 4
#define ROWS_SHOWN 10
#define COUPONS_SHOWN 12
#define KINDS_SHOWN 12
#define USER_ROWS_SHOWN 200

/* Asks for one row more than is shown, so that the page can tell that there are others. */
#define LIMIT(shown) typed_word("LIMIT"), hotshelf_arg_integer((shown) + 1)

static void add_integer(json_object *object, const char *key, int64_t number)
{
    json_object_object_add(object, key, number == UNSET ? NULL : json_object_new_int64(number));
}

static void add_real(json_object *object, const char *key, double number)
{
    g_autofree char *text = g_strdup_printf("%.4g", number);
    json_object_object_add(object, key,
                           isnan(number) ? NULL : json_object_new_double_s(number, text));
}

/* For the last read, which failed. */
static json_object *placeholder(const struct data_source *source)
{
    if (source->result == HOTSHELF_NOT_FOUND)
        return NULL;
    if (source->result == HOTSHELF_NOPERM)
        return json_object_new_boolean(false);
    json_object *object = json_object_new_object();
    json_add_text(object, "unread", source->failure.text);
    return object;
}

static json_object *read_json(struct data_source *source, const char *command, hotshelf_value *args,
                              size_t count)
{
    const hotshelf_value *reply = data_source_read(source, command, args, count);
    return reply ? json_of_value(reply) : placeholder(source);
}

static json_object *panel_of(const char *key, json_object *part)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, part);
    return object;
}

static hotshelf_value name_in(const struct panel_query *query)
{
    return words_arg((struct bytes){query->name, query->name_size});
}

static json_object *samples_of(const struct server_monitor *monitor)
{
    json_object *list = json_object_new_array();
    int64_t now_ms = time_steady_ms();
    for (uint64_t i = monitor->sample_count - MIN(monitor->sample_count, MONITOR_SAMPLES);
         i < monitor->sample_count; i++) {
        const struct traffic_sample *sample = &monitor->samples[i % MONITOR_SAMPLES];
        json_object *object = json_object_new_object();
        add_integer(object, "age_ms", now_ms - sample->posted_ms);
        add_real(object, "reads", sample->reads);
        add_real(object, "writes", sample->writes);
        add_real(object, "refusals", sample->refusals);
        add_real(object, "read_p99", sample->read_p99_ms);
        add_real(object, "write_p50", sample->write_p50_ms);
        add_real(object, "write_p99", sample->write_p99_ms);
        json_object_array_add(list, object);
    }
    return list;
}

static json_object *metrics_of(const struct metrics *metrics)
{
    json_object *object = json_object_new_object();
    add_integer(object, "uptime_ms", time_steady_ms() - metrics->started_ms);
    add_integer(object, "leads", metrics->leads);
    add_integer(object, "writable", metrics->takes_writes);
    add_integer(object, "followers", metrics->follower_count);
    add_integer(object, "link_up", metrics->link_up);
    add_integer(object, "lag_ms", metrics->lag_ms);
    add_integer(object, "connections", metrics->connections);
    add_integer(object, "used_bytes", metrics->used_bytes);
    add_integer(object, "capacity_bytes", metrics->capacity_bytes);
    add_integer(object, "available_bytes", metrics->available_bytes);
    add_integer(object, "timer_lag_ms", metrics->timer_lag_ms);
    return object;
}

static const hotshelf_value *read_list(struct data_source *source, const char *command,
                                       const struct panel_query *query, int64_t shown)
{
    hotshelf_value args[] = {LIMIT(shown), typed_word("FROM"), name_in(query)};
    return data_source_read(source, command, args, query->name_size > 0 ? 4 : 2);
}

static void add_top(struct data_source *source, json_object *board, hotshelf_value name)
{
    hotshelf_value args[] = {name, hotshelf_arg_integer(ROWS_SHOWN)};
    json_object_object_del(board, "producers");
    json_object_object_add(board, "top", read_json(source, "BOARD.TOP", args, COUNT_OF(args)));
}

static json_object *read_boards(struct data_source *source, const struct panel_query *query)
{
    const hotshelf_value *reply = read_list(source, "BOARD.LIST", query, BOARDS_SHOWN);
    if (!reply)
        return panel_of("boards", placeholder(source));
    json_object *boards = json_of_value(reply);
    size_t count = MIN(reply->list.count, BOARDS_SHOWN);
    struct kept_name copies[BOARDS_SHOWN];
    hotshelf_bytes names[BOARDS_SHOWN];
    for (size_t i = 0; i < count; i++)
        names[i] = typed_keep(&copies[i], hotshelf_field(&reply->list.items[i], "board")->bytes);
    for (size_t i = 0; i < count; i++)
        add_top(source, json_object_array_get_idx(boards, i), hotshelf_arg(names[i]));
    return panel_of("boards", boards);
}

static json_object *read_board(struct data_source *source, const struct panel_query *query)
{
    json_object *board = read_json(source, "BOARD.INFO", (hotshelf_value[]){name_in(query)}, 1);
    if (source->result == 0)
        add_top(source, board, name_in(query));
    return panel_of("board", board);
}

static json_object *read_sorted_set(struct data_source *source, const struct panel_query *query)
{
    json_object *object =
        panel_of("members", read_json(source, "ZCARD", (hotshelf_value[]){name_in(query)}, 1));
    hotshelf_value args[] = {name_in(query), hotshelf_arg_integer(0),
                             hotshelf_arg_integer(ROWS_SHOWN - 1), typed_word("WITHSCORES")};
    json_object_object_add(object, "top", read_json(source, "ZREVRANGE", args, COUNT_OF(args)));
    return object;
}

static json_object *read_coupons(struct data_source *source, const struct panel_query *query)
{
    const hotshelf_value *reply = read_list(source, "COUPON.LIST", query, COUPONS_SHOWN);
    return panel_of("coupons", reply ? json_of_value(reply) : placeholder(source));
}

static int compare_open(const void *left, const void *right)
{
    int64_t a = decoded_integer(left, "open");
    int64_t b = decoded_integer(right, "open");
    return a != b ? (a < b) - (a > b)
                  : bytes_compare(decoded_text(left, "kind"), decoded_text(right, "kind"));
}

/* Those with the most open todos. */
static json_object *read_kinds(struct data_source *source, const struct panel_query *query)
{
    (void)query;
    const hotshelf_value *reply = data_source_read(source, "TODO.KINDS", NULL, 0);
    if (!reply)
        return panel_of("kinds", placeholder(source));
    size_t count = reply->list.count;
    g_autofree hotshelf_value *kinds = g_memdup2(reply->list.items, count * sizeof *kinds);
    if (count > 1)
        qsort(kinds, count, sizeof *kinds, compare_open);
    hotshelf_value shown = {HOTSHELF_LIST, {.list = {kinds, MIN(count, KINDS_SHOWN + 1)}}};
    return panel_of("kinds", json_of_value(&shown));
}

static json_object *read_user(struct data_source *source, const struct panel_query *query)
{
    static const char *const parts[][2] = {{"todos", "TODO.LIST"}, {"grants", "COUPON.WALLET"}};
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        hotshelf_value args[] = {name_in(query), typed_word("STATE"), typed_word("all"),
                                 LIMIT(USER_ROWS_SHOWN)};
        json_object_object_add(object, parts[i][0],
                               read_json(source, parts[i][1], args, COUNT_OF(args)));
    }
    return object;
}

static json_object *read_shards(struct data_source *source, const struct panel_query *query)
{
    (void)query;
    json_object *shards = source->shards && source->result == 0
                              ? shard_survey_run(source->shards, &source->result, &source->failure)
                              : NULL;
    return panel_of("shards", source->result ? placeholder(source) : shards);
}

const struct panel *panels_find(const char *path)
{
    static const struct panel panels[] = {
        {"/page/boards", "from", false, read_boards},
        {"/page/coupons", "from", false, read_coupons},
        {"/page/kinds", NULL, false, read_kinds},
        {"/page/shards", NULL, false, read_shards},
        {"/page/user", "user", true, read_user},
        {"/page/board", "board", true, read_board},
        {"/page/sorted-set", "key", true, read_sorted_set},
    };
    for (size_t i = 0; i < COUNT_OF(panels); i++)
        if (strcmp(path, panels[i].path) == 0)
            return &panels[i];
    return NULL;
}

json_object *panels_state(const struct server_monitor *monitor)
{
    json_object *object = json_object_new_object();
    json_add_text(object, "state", server_monitor_state_name(monitor->state));
    json_add_text(object, "sentence", server_monitor_describe(monitor));
    if (monitor->metrics.shard.is_shard)
        json_object_object_add(object, "sharded", json_object_new_boolean(true));
    return object;
}

json_object *panels_node(const struct server_monitor *monitor)
{
    json_object *object = panels_state(monitor);
    json_add_text(object, "version", hotshelf_version());
    json_add_text(object, "shard", monitor->metrics.shard.name);
    json_object_object_add(object, "metrics",
                           server_monitor_is_running(monitor) ? metrics_of(&monitor->metrics)
                                                              : NULL);
    json_object_object_add(object, "samples", samples_of(monitor));
    return object;
}
