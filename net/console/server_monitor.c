#include "net/console/server_monitor.h"

#include "net/io/time.h"
#include "net/server/connection_commands.h"
#include "shm/segment/stats_page.h"

#include <errno.h>
#include <math.h>

#define ATTACH_WAIT_MS 250
#define FROZEN_AFTER_MS 3000

void watch_open(struct watch *watch, const char *dir)
{
    watch->dir = dir;
    watch->attachment.asking_fd = -1;
    watch->reading.attachment = &watch->attachment;
    connection_table_init(&watch->table);
    watch_look(watch);
}

void watch_close(struct watch *watch)
{
    attachment_close(&watch->attachment);
    reading_free(&watch->reading);
}

/* Of what was added since `before`, taking each bucket to be evenly filled. */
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

static void add_sample(struct watch *watch, const struct metrics *now)
{
    const struct metrics *before = &watch->metrics;
    double seconds = (double)(now->posted_ms - before->posted_ms) / SECOND_MS;
    double writes = count_writes(&watch->table, now) - count_writes(&watch->table, before);
    watch->samples[watch->sample_count++ % WATCH_SAMPLES] = (struct sample){
        now->posted_ms,
        ((double)(metrics_answered(now) - metrics_answered(before)) - writes) / seconds,
        writes / seconds,
        (double)(metrics_refused(now) - metrics_refused(before)) / seconds,
        quantile_ms(&now->latencies[LATENCY_READ], &before->latencies[LATENCY_READ], 0.99),
        quantile_ms(&now->latencies[LATENCY_WRITE], &before->latencies[LATENCY_WRITE], 0.5),
        quantile_ms(&now->latencies[LATENCY_WRITE], &before->latencies[LATENCY_WRITE], 0.99),
    };
}

static enum watch_state look(struct watch *watch)
{
    struct attachment *attachment = &watch->attachment;
    if (!attachment->segment.base || !segment_owner_alive(&attachment->segment)) {
        attachment_close(attachment); /* or a dead server's memory would stay taken */
        int error = attachment_open(attachment, watch->dir, ATTACH_WAIT_MS, &watch->failure);
        if (error)
            return error == -ETIMEDOUT ? WATCH_FROZEN : WATCH_GONE;
        if (!attachment->segment.base)
            return WATCH_LOADING;
    }
    struct metrics metrics;
    stats_page_read(&attachment->segment.header->stats_page, &metrics, sizeof metrics);
    if (metrics.format != METRICS_FORMAT)
        return WATCH_OTHER_RELEASE;
    if (metrics.started_ms == watch->metrics.started_ms &&
        metrics.posted_ms > watch->metrics.posted_ms)
        add_sample(watch, &metrics);
    watch->metrics = metrics;
    if (time_steady_ms() - metrics.posted_ms > FROZEN_AFTER_MS)
        return WATCH_FROZEN;
    return metrics.stale ? WATCH_STALE : WATCH_UP;
}

void watch_look(struct watch *watch)
{
    watch->state = look(watch);
}

const char *watch_word(enum watch_state state)
{
    static const char *const words[] = {"gone",          "loading", "frozen",
                                        "other_release", "stale",   "up"};
    return words[state];
}

const char *watch_sentence(const struct watch *watch)
{
    static const char *const sentences[] = {
        [WATCH_LOADING] = "the server has no data that it may show yet, or is of another release",
        [WATCH_FROZEN] = "the server is there, but is not running",
        [WATCH_OTHER_RELEASE] = "the server is of another release than this console",
        [WATCH_STALE] = "the server refuses reads, as it may be over 5 s behind its leader",
        [WATCH_UP] = "the server is running",
    };
    return watch->state == WATCH_GONE ? watch->failure.text : sentences[watch->state];
}

/* By the rule for any attached reader: only a lone node's last state stays exact. */
static bool has_current_data(const struct watch *watch)
{
    return watch->attachment.segment.base && watch->state != WATCH_OTHER_RELEASE &&
           attachment_check_staleness(&watch->attachment, 0, &(struct failure){0}) == 0;
}

const hotshelf_value *watch_read(struct watch *watch, const char *command, hotshelf_value *args,
                                 size_t count)
{
    watch->was_forbidden = false;
    if (!has_current_data(watch))
        return NULL;
    const hotshelf_value *reply = reading_run(
        &watch->reading, command_table_find_name(&watch->table, bytes_of(command)), args, count);
    if (!reply || reply->type != HOTSHELF_ERROR)
        return reply;
    watch->was_forbidden =
        status_of_error((struct bytes){reply->bytes.data, reply->bytes.size}) == HOTSHELF_NOPERM;
    return NULL;
}
