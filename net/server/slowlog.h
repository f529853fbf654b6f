/* The latest requests that ran for long, as Redis's SLOWLOG keeps them. It is in private memory. */
#pragma once

#include "engine/command/command.h"

#include <sys/queue.h>

#define SLOWLOG_THRESHOLD_SETTING "slowlog-log-slower-than"
#define SLOWLOG_LENGTH_SETTING "slowlog-max-len"

#define SLOWLOG_DEFAULT_US 10000
#define SLOWLOG_DEFAULT_LENGTH 128
#define SLOWLOG_LENGTH_MAX 10000

/* All that a command can change. An EXEC that is rolled back restores its copy of this. */
struct slowlog_controls {
    int64_t slower_than_us; /* negative to log nothing */
    int64_t max_length;
    int64_t first_id; /* earlier entries count as gone, and slowlog_trim() frees them */
};

struct slowlog {
    struct slowlog_controls controls;
    int64_t next_id;
    bool is_pinned; /* nothing is trimmed, as an interrupted request may be using the entries */
    TAILQ_HEAD(slowlog_entries, slowlog_entry) entries; /* newest first */
};

struct slow_request {
    const struct command *command;
    struct bytes name; /* as the client wrote it */
    const hotshelf_value *arguments;
    size_t count;
    int64_t duration_us;
    const char *client_address, *client_name;
};

void slowlog_init(struct slowlog *log);
void slowlog_destroy(struct slowlog *log);

/* Keeps a shortened copy, without tokens. If there is no memory for it, nothing is logged. */
void slowlog_add(struct slowlog *log, const struct slow_request *request);

/* Not during an EXEC, which may yet bring those entries back. */
void slowlog_trim(struct slowlog *log);

int64_t slowlog_length(const struct slowlog *log);

/* The newest entries, up to `count`. */
void slowlog_reply(const struct slowlog *log, int64_t count, struct reply *reply);
