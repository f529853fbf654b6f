/*
 * Tracks the state and metrics of one data directory's server, through its restarts. It only reads
 * the server's shared memory.
 */
#pragma once

#include "net/server/metrics.h"
#include "net/toolkit/local_reader.h"

#define MONITOR_SAMPLES 300

enum monitored_state {
    MONITOR_GONE,
    MONITOR_LOADING,
    MONITOR_FROZEN,
    MONITOR_OTHER_RELEASE,
    MONITOR_STALE,
    MONITOR_WITHHELD,
    MONITOR_UP,
};

/* Traffic between two updates of the stats page. A duration is NAN if nothing was timed. */
struct traffic_sample {
    int64_t posted_ms;
    double reads, writes, refusals; /* per second */
    double read_p99_ms, write_p50_ms, write_p99_ms;
};

struct server_monitor {
    const char *dir;
    struct attachment attachment;
    struct local_reader reader;
    struct command_table table;
    enum monitored_state state;
    struct failure failure; /* why it is gone */
    struct metrics metrics; /* the latest that it has posted */
    int read_result;        /* of the last read: 0, a status, or a negative errno */
    struct failure read_failure;
    struct traffic_sample samples[MONITOR_SAMPLES];
    uint64_t sample_count; /* ever taken; `samples` is a ring of the latest */
};

void server_monitor_open(struct server_monitor *monitor, const char *dir);
void server_monitor_close(struct server_monitor *monitor);

/* Call it several times a second. It may wait a moment for a server that does not answer. */
void server_monitor_poll(struct server_monitor *monitor);

static inline bool server_monitor_is_running(const struct server_monitor *monitor)
{
    return monitor->state >= MONITOR_STALE;
}

/* Whether it is a shard's node that serves nothing. A stale one may be that too. */
bool server_monitor_is_withheld(const struct server_monitor *monitor);

/* The state as one word, and as a sentence. */
const char *server_monitor_state_name(enum monitored_state state);
const char *server_monitor_describe(const struct server_monitor *monitor);

/*
 * Runs a read in this process. Returns null if the data may be stale, or if the read was refused or
 * overtaken by the writer; `read_failure` then says which.
 */
const hotshelf_value *server_monitor_run(struct server_monitor *monitor,
                                         const struct command *command, hotshelf_value *args,
                                         size_t count);

/* The same by name. */
const hotshelf_value *server_monitor_read(struct server_monitor *monitor, const char *command,
                                          hotshelf_value *args, size_t count);
