/* Keeps an eye on the server of one data directory, through its restarts, by reading alone. */
#pragma once

#include "net/server/metrics.h"
#include "net/toolkit/local_reader.h"

#define WATCH_SAMPLES 300

enum watch_state {
    WATCH_GONE,
    WATCH_LOADING,
    WATCH_FROZEN,
    WATCH_OTHER_RELEASE,
    WATCH_STALE,
    WATCH_UP,
};

/* What happened between two of the server's postings. A duration is NAN if nothing was timed. */
struct sample {
    int64_t posted_ms;
    double reads, writes, refusals; /* a second */
    double read_p99_ms, write_p50_ms, write_p99_ms;
};

struct watch {
    const char *dir;
    struct attachment attachment;
    struct reading reading;
    struct command_table table;
    enum watch_state state;
    struct failure failure; /* why it is gone */
    struct metrics metrics; /* the latest that it has posted */
    bool was_forbidden;     /* the last read, to the reading's tenant */
    struct sample samples[WATCH_SAMPLES];
    uint64_t sample_count; /* the last of which are kept, in a circle */
};

void watch_open(struct watch *watch, const char *dir);
void watch_close(struct watch *watch);

/* Call it several times a second. It may wait a moment for a server that does not answer. */
void watch_look(struct watch *watch);

static inline bool watch_is_running(const struct watch *watch)
{
    return watch->state == WATCH_UP || watch->state == WATCH_STALE;
}

/* The state as one word, and as a sentence. */
const char *watch_word(enum watch_state state);
const char *watch_sentence(const struct watch *watch);

/*
 * A read's reply. Null if there is no data that is known to be current,
 * or the read was refused or lapped.
 */
const hotshelf_value *watch_read(struct watch *watch, const char *command, hotshelf_value *args,
                                 size_t count);
