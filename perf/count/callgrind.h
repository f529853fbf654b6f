/* A server under callgrind, and what it counts. */
#pragma once

#include "perf/harness/comparison.h"
#include "shm/segment/layout.h"

struct counts {
    uint64_t instructions; /* in all of the server's threads, and none of the kernel's */
    uint64_t undo_bytes;
};

struct callgrind {
    struct side side;
    struct settings settings;
    const char *output; /* the directory for the profiles */
    const struct shm_header *header;
    uint32_t dumps;
    uint64_t published; /* at the last dump */
};

/* It counts nothing, and so runs much faster, until the first callgrind_take(). */
void callgrind_start(struct callgrind *server, const struct settings *settings, const char *output,
                     bool manual_clock);
void callgrind_stop(struct callgrind *server);

/* Returns the counts since the last call. If given a `name`, keeps the profile as NAME.out. */
struct counts callgrind_take(struct callgrind *server, const char *name);
