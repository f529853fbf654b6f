/* A thread that makes one call at a time, and times each. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct caller {
    void (*ask)(void *context);
    void *context;
    pthread_t thread;
    atomic_bool stopping;
    double *samples_us;
    uint64_t calls;
    int64_t elapsed_ns, used_ns; /* wall time, and processor time */
};

struct caller_result {
    double rate, median_us, p99_us, worst_us;
};

void caller_start(struct caller *caller, void (*ask)(void *context), void *context);
struct caller_result caller_stop(struct caller *caller);
