#include "perf/harness/caller.h"

#include "net/io/time.h"
#include "perf/harness/bench.h"

#include <glib.h>

#define SAMPLES_MAX 20000000 /* a caller stops early rather than lose one */

static void *ask_until_stopped(void *argument)
{
    struct caller *caller = argument;
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    int64_t before_ns = start_ns;
    do {
        caller->ask(caller->context);
        int64_t after_ns = time_ns(CLOCK_MONOTONIC);
        caller->samples_us[caller->calls++] = (double)(after_ns - before_ns) / 1000;
        before_ns = after_ns;
    } while (!caller->stopping && caller->calls < SAMPLES_MAX);
    caller->elapsed_ns = before_ns - start_ns;
    caller->used_ns = time_ns(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

void caller_start(struct caller *caller, void (*ask)(void *context), void *context)
{
    *caller =
        (struct caller){.ask = ask, .context = context, .samples_us = g_new(double, SAMPLES_MAX)};
    if (pthread_create(&caller->thread, NULL, ask_until_stopped, caller))
        bench_fail("cannot start a thread");
}

struct caller_result caller_stop(struct caller *caller)
{
    caller->stopping = true;
    pthread_join(caller->thread, NULL);
    double *samples = caller->samples_us;
    double median_us = bench_quantile(samples, caller->calls, 0.5);
    struct caller_result result = {(double)caller->calls * 1e9 / (double)caller->elapsed_ns,
                                   median_us, samples[caller->calls * 99 / 100],
                                   samples[caller->calls - 1]};
    g_free(samples);
    return result;
}
