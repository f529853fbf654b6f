#include "net/console/panels.h"

#include "net/io/time.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#include <glib.h>
#include <math.h>

#define BOARDS_SHOWN 4
#define ROWS_SHOWN 10
#define COUPONS_SHOWN 12
#define KINDS_SHOWN 12
#define USER_ROWS_SHOWN 200

/* The page learns from one row more than it shows that there are others. */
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

static json_object *unread(const struct watch *watch)
{
    return watch->was_forbidden ? json_object_new_boolean(false) : NULL;
}

static json_object *read_json(struct watch *watch, const char *command, hotshelf_value *args,
                              size_t count)
{
    const hotshelf_value *reply = watch_read(watch, command, args, count);
    return reply ? json_of_value(reply) : unread(watch);
}

static json_object *samples_of(const struct watch *watch)
{
    json_object *list = json_object_new_array();
    int64_t now_ms = time_steady_ms();
    for (uint64_t i = watch->sample_count - MIN(watch->sample_count, WATCH_SAMPLES);
         i < watch->sample_count; i++) {
        const struct sample *sample = &watch->samples[i % WATCH_SAMPLES];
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
    add_integer(object, "timer_lag_ms", metrics->timer_lag_ms);
    return object;
}

static const hotshelf_value *read_list(struct watch *watch, const char *command, struct bytes first,
                                       int64_t shown)
{
    hotshelf_value args[] = {LIMIT(shown), typed_word("FROM"), words_arg(first)};
    return watch_read(watch, command, args, first.size > 0 ? 4 : 2);
}

static json_object *boards_of(struct watch *watch, struct bytes first)
{
    const hotshelf_value *reply = read_list(watch, "BOARD.LIST", first, BOARDS_SHOWN);
    if (!reply)
        return unread(watch);
    json_object *boards = json_of_value(reply);
    size_t count = MIN(reply->list.count, BOARDS_SHOWN);
    struct kept_name rooms[BOARDS_SHOWN];
    hotshelf_bytes names[BOARDS_SHOWN];
    for (size_t i = 0; i < count; i++)
        names[i] = typed_keep(&rooms[i], hotshelf_field(&reply->list.items[i], "board")->bytes);
    for (size_t i = 0; i < count; i++) {
        hotshelf_value args[] = {hotshelf_arg(names[i]), hotshelf_arg_integer(ROWS_SHOWN)};
        json_object *board = json_object_array_get_idx(boards, i);
        json_object_object_del(board, "producers");
        json_object_object_add(board, "top", read_json(watch, "BOARD.TOP", args, COUNT_OF(args)));
    }
    return boards;
}

static int compare_open(const void *left, const void *right)
{
    int64_t a = words_integer(left, "open");
    int64_t b = words_integer(right, "open");
    return a != b ? (a < b) - (a > b)
                  : bytes_compare(words_text(left, "kind"), words_text(right, "kind"));
}

/* Those with the most open todos. */
static json_object *kinds_of(struct watch *watch)
{
    const hotshelf_value *reply = watch_read(watch, "TODO.KINDS", NULL, 0);
    if (!reply)
        return unread(watch);
    size_t count = reply->list.count;
    g_autofree hotshelf_value *kinds = g_memdup2(reply->list.items, count * sizeof *kinds);
    if (count > 1)
        qsort(kinds, count, sizeof *kinds, compare_open);
    return json_of_value(
        &(hotshelf_value){HOTSHELF_LIST, {.list = {kinds, MIN(count, KINDS_SHOWN + 1)}}});
}

json_object *panels_state(const struct watch *watch)
{
    json_object *object = json_object_new_object();
    add_text(object, "state", watch_word(watch->state));
    add_text(object, "sentence", watch_sentence(watch));
    return object;
}

json_object *panels_overview(struct watch *watch, struct bytes first_board,
                             struct bytes first_coupon)
{
    json_object *object = panels_state(watch);
    add_text(object, "version", hotshelf_version());
    json_object_object_add(object, "vitals",
                           watch_is_running(watch) ? metrics_of(&watch->metrics) : NULL);
    json_object_object_add(object, "samples", samples_of(watch));
    json_object_object_add(object, "boards", boards_of(watch, first_board));
    const hotshelf_value *coupons = read_list(watch, "COUPON.LIST", first_coupon, COUPONS_SHOWN);
    json_object_object_add(object, "coupons", coupons ? json_of_value(coupons) : unread(watch));
    json_object_object_add(object, "kinds", kinds_of(watch));
    return object;
}

json_object *panels_user(struct watch *watch, struct bytes user)
{
    static const char *const parts[][2] = {{"todos", "TODO.LIST"}, {"grants", "COUPON.WALLET"}};
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        hotshelf_value args[] = {words_arg(user), typed_word("STATE"), typed_word("all"),
                                 LIMIT(USER_ROWS_SHOWN)};
        json_object_object_add(object, parts[i][0],
                               read_json(watch, parts[i][1], args, COUNT_OF(args)));
    }
    return object;
}
