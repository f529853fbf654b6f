#include "net/console/panels.h"

#include "net/console/feed_panels.h"
#include "net/console/ranking_panels.h"
#include "net/console/shard_survey.h"
#include "net/console/user_panels.h"
#include "net/io/time.h"

#include <glib.h>
#include <math.h>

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

static json_object *read_shards(struct data_source *source, const struct panel_query *query)
{
    (void)query;
    json_object *shards = source->shards && source->result == 0
                              ? shard_survey_run(source->shards, &source->result, &source->failure)
                              : NULL;
    return panel_of("shards", source->result ? part_placeholder(source) : shards);
}

/* The slow log is not in shared memory, so this asks the server. */
static json_object *read_slow_log(struct data_source *source, const struct panel_query *query)
{
    struct number_text most = decimal_text((hotshelf_decimal){query->skip + query->count});
    struct buffer frame = {0};
    struct buffer values = {0};
    source->result = login_ask(source->login, source->monitor,
                               (const char *[]){"SLOWLOG", "GET", most.text, NULL}, &frame, &values,
                               &source->failure);
    hotshelf_items all = typed_list(source->result ? NULL : (const hotshelf_value *)values.data);
    json_object *entries = source->result ? part_placeholder(source) : json_object_new_array();
    for (size_t i = (size_t)query->skip; i < all.count; i++)
        json_object_array_add(entries, json_of_value(&all.items[i]));
    buffer_free(&frame);
    buffer_free(&values);
    return panel_of("entries", entries);
}

const struct panel *panels_find(const char *path)
{
    static const struct panel panels[] = {
        {"/page/boards", NULL, panel_boards},
        {"/page/board", "board", panel_board},
        {"/page/groups", "board", panel_groups},
        {"/page/member", "board", panel_member},
        {"/page/sorted-sets", NULL, panel_sorted_sets},
        {"/page/sorted-set", "key", panel_sorted_set},
        {"/page/coupons", NULL, panel_coupons},
        {"/page/kinds", NULL, panel_kinds},
        {"/page/user", "user", panel_user},
        {"/page/consumers", NULL, panel_consumers},
        {"/page/sources", NULL, panel_sources},
        {"/page/offsets", "source", panel_offsets},
        {"/page/letters", "source", panel_letters},
        {"/page/shards", NULL, read_shards},
        {"/page/slow-log", NULL, read_slow_log, .is_of_node = true},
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
