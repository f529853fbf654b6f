#include "net/console/server_monitor.h"

#include "engine/domains/shard/shard_commands.h"
#include "net/io/time.h"
#include "net/node/connection_table.h"
#include "shm/segment/stats_page.h"

#include <errno.h>
#include <math.h>

#define ATTACH_WAIT_MS 250
#define FROZEN_AFTER_MS 3000

void server_monitor_open(struct server_monitor *monitor, const char *dir)
{
    monitor->dir = dir;
    monitor->attachment.asking_fd = -1;
    monitor->reader.attachment = &monitor->attachment;
    connection_table_init(&monitor->table);
    server_monitor_poll(monitor);
}

void server_monitor_close(struct server_monitor *monitor)
{
    attachment_close(&monitor->attachment);
    local_reader_free(&monitor->reader);
}

/* A quantile of the samples added since `before`, interpolated within its bucket. */
static double quantile_ms(const struct histogram *now, const struct histogram *before, double share)
{
    double rank = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++)
        rank += share * (double)(now->counts[i] - before->counts[i]);
    if (rank == 0)
        return NAN;
    double lower_ms = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        double count = (double)(now->counts[i] - before->counts[i]);
        double upper_ms = (double)histogram_bounds_ns[i] / 1e6;
        if (rank <= count)
            return lower_ms + (upper_ms - lower_ms) * rank / count;
        rank -= count;
        lower_ms = upper_ms;
    }
    return lower_ms;
}

static double count_writes(const struct command_table *table, const struct metrics *metrics)
{
    uint64_t count = 0;
    for (size_t group = 0; group < TABLE_GROUPS; group++)
        for (size_t row = 0; row < TABLE_GROUP_ROWS; row++)
            if (table->by_opcode[group][row] && table->by_opcode[group][row]->flags & COMMAND_WRITE)
                count += metrics->commands[group][row];
    return (double)count;
}

static void add_sample(struct server_monitor *monitor, const struct metrics *now)
{
    const struct metrics *before = &monitor->metrics;
    double seconds = (double)(now->posted_ms - before->posted_ms) / SECOND_MS;
    double writes = count_writes(&monitor->table, now) - count_writes(&monitor->table, before);
    monitor->samples[monitor->sample_count++ % MONITOR_SAMPLES] = (struct traffic_sample){
        now->posted_ms,
        ((double)(metrics_answered(now) - metrics_answered(before)) - writes) / seconds,
        writes / seconds,
        (double)(metrics_refused(now) - metrics_refused(before)) / seconds,
        quantile_ms(&now->latencies[LATENCY_READ], &before->latencies[LATENCY_READ], 0.99),
        quantile_ms(&now->latencies[LATENCY_WRITE], &before->latencies[LATENCY_WRITE], 0.5),
        quantile_ms(&now->latencies[LATENCY_WRITE], &before->latencies[LATENCY_WRITE], 0.99),
    };
}

static enum monitored_state find_state(struct server_monitor *monitor)
{
    struct attachment *attachment = &monitor->attachment;
    if (!attachment->segment.base || !segment_owner_alive(&attachment->segment)) {
        attachment_close(attachment); /* or a dead server's memory would stay taken */
        int error = attachment_open(attachment, monitor->dir, ATTACH_WAIT_MS, &monitor->failure);
        if (error)
            return error == -ETIMEDOUT ? MONITOR_FROZEN : MONITOR_GONE;
        if (!attachment->segment.base)
            return MONITOR_LOADING;
    }
    struct metrics metrics;
    stats_page_read(&attachment->segment.header->stats_page, &metrics, sizeof metrics);
    if (metrics.format != METRICS_FORMAT)
        return MONITOR_OTHER_RELEASE;
    if (metrics.started_ms == monitor->metrics.started_ms &&
        metrics.posted_ms > monitor->metrics.posted_ms)
        add_sample(monitor, &metrics);
    monitor->metrics = metrics;
    if (time_steady_ms() - metrics.posted_ms > FROZEN_AFTER_MS)
        return MONITOR_FROZEN;
    return metrics.stale                         ? MONITOR_STALE
           : server_monitor_is_withheld(monitor) ? MONITOR_WITHHELD
                                                 : MONITOR_UP;
}

void server_monitor_poll(struct server_monitor *monitor)
{
    monitor->state = find_state(monitor);
    /* A remote follower may have loaded a shard's data since it last posted its metrics. */
    const hotshelf_value *place = server_monitor_run(monitor, &shard_export_place, NULL, 0);
    monitor->metrics.shard.is_shard |= place && place->type == HOTSHELF_MAP;
}

bool server_monitor_is_withheld(const struct server_monitor *monitor)
{
    const struct segment *segment = &monitor->attachment.segment;
    return segment->base && segment->header->clocks.is_withheld;
}

const char *server_monitor_state_name(enum monitored_state state)
{
    static const char *const words[] = {"gone",  "loading",  "frozen", "other_release",
                                        "stale", "withheld", "up"};
    return words[state];
}

const char *server_monitor_describe(const struct server_monitor *monitor)
{
    static const char *const sentences[] = {
        [MONITOR_LOADING] = "the server has no data that it may show yet, or is of another release",
        [MONITOR_FROZEN] = "the server is there, but is not running",
        [MONITOR_OTHER_RELEASE] = "the server is of another release than this console",
        [MONITOR_STALE] = "the server refuses reads, as it may be over 5 s behind its leader",
        [MONITOR_WITHHELD] = "this node of a shard serves nothing; shard_withheld in INFO says why",
        [MONITOR_UP] = "the server is running",
    };
    return monitor->state == MONITOR_GONE ? monitor->failure.text : sentences[monitor->state];
}

/*
 * The staleness rule of any attached reader: a stopped server's data stays valid only if it had no
 * replication.
 */
static bool has_current_data(const struct server_monitor *monitor)
{
    return monitor->attachment.segment.base && monitor->state != MONITOR_OTHER_RELEASE &&
           !server_monitor_is_withheld(monitor) &&
           attachment_check_staleness(&monitor->attachment, 0, &(struct failure){0}) == 0;
}

const hotshelf_value *server_monitor_run(struct server_monitor *monitor,
                                         const struct command *command, hotshelf_value *args,
                                         size_t count)
{
    struct failure *failure = &monitor->read_failure;
    if (!has_current_data(monitor)) {
        monitor->read_result =
            fail(failure, -ESTALE, "%s",
                 monitor->state == MONITOR_UP ? "the data may be out of date"
                                              : server_monitor_describe(monitor));
        return NULL;
    }
    const hotshelf_value *reply = local_reader_run(&monitor->reader, command, args, count);
    monitor->read_result = 0;
    if (!reply)
        monitor->read_result =
            fail(failure, -EAGAIN, "the data changes faster than it can be read");
    else if (reply->type == HOTSHELF_ERROR)
        monitor->read_result = fail(
            failure, (int)status_of_error((struct bytes){reply->bytes.data, reply->bytes.size}),
            "%.*s", (int)reply->bytes.size, reply->bytes.data);
    return monitor->read_result ? NULL : reply;
}

const hotshelf_value *server_monitor_read(struct server_monitor *monitor, const char *command,
                                          hotshelf_value *args, size_t count)
{
    return server_monitor_run(monitor, command_table_find_name(&monitor->table, bytes_of(command)),
                              args, count);
}
