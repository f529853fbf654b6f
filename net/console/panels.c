#include "net/console/panels.h"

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

static void add_text(json_object *object, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_object_object_add(object, key, json_object_new_string(valid));
}

static json_object *placeholder(const struct server_monitor *monitor)
{
    return monitor->was_forbidden ? json_object_new_boolean(false) : NULL;
}

static json_object *read_json(struct server_monitor *monitor, const char *command,
                              hotshelf_value *args, size_t count)
{
    const hotshelf_value *reply = server_monitor_read(monitor, command, args, count);
    return reply ? json_of_value(reply) : placeholder(monitor);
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

static const hotshelf_value *read_list(struct server_monitor *monitor, const char *command,
                                       struct bytes first, int64_t shown)
{
    hotshelf_value args[] = {LIMIT(shown), typed_word("FROM"), words_arg(first)};
    return server_monitor_read(monitor, command, args, first.size > 0 ? 4 : 2);
}

static json_object *boards_of(struct server_monitor *monitor, struct bytes first)
{
    const hotshelf_value *reply = read_list(monitor, "BOARD.LIST", first, BOARDS_SHOWN);
    if (!reply)
        return placeholder(monitor);
    json_object *boards = json_of_value(reply);
    size_t count = MIN(reply->list.count, BOARDS_SHOWN);
    struct kept_name copies[BOARDS_SHOWN];
    hotshelf_bytes names[BOARDS_SHOWN];
    for (size_t i = 0; i < count; i++)
        names[i] = typed_keep(&copies[i], hotshelf_field(&reply->list.items[i], "board")->bytes);
    for (size_t i = 0; i < count; i++) {
        hotshelf_value args[] = {hotshelf_arg(names[i]), hotshelf_arg_integer(ROWS_SHOWN)};
        json_object *board = json_object_array_get_idx(boards, i);
        json_object_object_del(board, "producers");
        json_object_object_add(board, "top", read_json(monitor, "BOARD.TOP", args, COUNT_OF(args)));
    }
    return boards;
}

static int compare_open(const void *left, const void *right)
{
    int64_t a = decoded_integer(left, "open");
    int64_t b = decoded_integer(right, "open");
    return a != b ? (a < b) - (a > b)
                  : bytes_compare(decoded_text(left, "kind"), decoded_text(right, "kind"));
}

/* Those with the most open todos. */
static json_object *kinds_of(struct server_monitor *monitor)
{
    const hotshelf_value *reply = server_monitor_read(monitor, "TODO.KINDS", NULL, 0);
    if (!reply)
        return placeholder(monitor);
    size_t count = reply->list.count;
    g_autofree hotshelf_value *kinds = g_memdup2(reply->list.items, count * sizeof *kinds);
    if (count > 1)
        qsort(kinds, count, sizeof *kinds, compare_open);
    return json_of_value(
        &(hotshelf_value){HOTSHELF_LIST, {.list = {kinds, MIN(count, KINDS_SHOWN + 1)}}});
}

json_object *panels_state(const struct server_monitor *monitor)
{
    json_object *object = json_object_new_object();
    add_text(object, "state", server_monitor_state_name(monitor->state));
    add_text(object, "sentence", server_monitor_describe(monitor));
    return object;
}

json_object *panels_overview(struct server_monitor *monitor, struct bytes first_board,
                             struct bytes first_coupon)
{
    json_object *object = panels_state(monitor);
    add_text(object, "version", hotshelf_version());
    json_object_object_add(object, "metrics",
                           server_monitor_is_running(monitor) ? metrics_of(&monitor->metrics)
                                                              : NULL);
    json_object_object_add(object, "samples", samples_of(monitor));
    json_object_object_add(object, "boards", boards_of(monitor, first_board));
    const hotshelf_value *coupons = read_list(monitor, "COUPON.LIST", first_coupon, COUPONS_SHOWN);
    json_object_object_add(object, "coupons",
                           coupons ? json_of_value(coupons) : placeholder(monitor));
    json_object_object_add(object, "kinds", kinds_of(monitor));
    return object;
}

json_object *panels_user(struct server_monitor *monitor, struct bytes user)
{
    static const char *const parts[][2] = {{"todos", "TODO.LIST"}, {"grants", "COUPON.WALLET"}};
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        hotshelf_value args[] = {words_arg(user), typed_word("STATE"), typed_word("all"),
                                 LIMIT(USER_ROWS_SHOWN)};
        json_object_object_add(object, parts[i][0],
                               read_json(monitor, parts[i][1], args, COUNT_OF(args)));
    }
    return object;
}
