/*
 * The load generator: many connections on one thread. It speaks the binary protocol to hotshelf,
 * and RESP to a peer.
 */
#pragma once

#include "perf/harness/bench_keys.h"
#include "perf/harness/library.h"
#include "perf/harness/server_under_test.h"

#define LOAD_ARGS_MAX 48

struct load_request {
    const char *command;
    hotshelf_value args[LOAD_ARGS_MAX];
    size_t count;
    char names[4][NAME_SIZE]; /* for arguments to point into */
    uint32_t subject;         /* handed back with the reply */
};

struct load {
    void *context;
    /* Fills in request number `serial` of this run. */
    void (*make)(void *context, uint64_t serial, struct load_request *request);
    void (*check)(void *context, uint32_t subject, const hotshelf_value *reply);
    double rate; /* the most requests a second, if not zero */
    /*
     * Spin rather than sleep. Waking the generator would cost a server some microseconds for each
     * reply, which a client on another machine does not.
     */
    bool polls;
    void (*has_connected)(void *context); /* or null; before the first request */
    int64_t *busy_ns; /* optional: load_run() adds the time in which it did not spin in vain */
    bool by_resp;     /* to hotshelf too */
    bool refusable;   /* `check` is shown refusals, which otherwise end the program */
    /*
     * If not zero, the number of subjects, whose replies never change. The first reply for each is
     * checked, and later ones must have the same bytes.
     */
    uint32_t unchanging;
    /* Optional: starts to load what `check` will need, just before the replies are read. */
    void (*prefetch)(void *context, uint32_t subject);
};

#define LOAD_SET(request, name, ...)                                                               \
    load_set(request, name, (const hotshelf_value[]){__VA_ARGS__},                                 \
             sizeof((const hotshelf_value[]){__VA_ARGS__}) / sizeof(hotshelf_value))
#define WORD(text) hotshelf_arg(hotshelf_str(text))

static inline void load_set(struct load_request *request, const char *command,
                            const hotshelf_value *args, size_t count)
{
    request->command = command;
    request->count = count;
    memcpy(request->args, args, count * sizeof *args);
}

/*
 * Each connection sends a pipeline of requests, and waits for all the replies before the next. Runs
 * for a round's time, or with `count` until that many are answered. Returns replies a second.
 * A target with no port is loaded through its handle.
 */
double load_run(const struct target *target, const struct settings *settings,
                const struct load *load, uint64_t count);

/*
 * In each wave, the server is stopped until every connection has sent a pipeline. So what it finds
 * in a turn, and commits in a batch, does not depend on which of the two processes is faster.
 */
void load_run_in_waves(const struct target *target, const struct settings *settings,
                       const struct load *load, uint32_t waves);

/* As load_run(), through one library handle that has as many in flight as all connections. */
double load_run_handle(const struct library *library, hotshelf *handle,
                       const struct settings *settings, const struct load *load, uint64_t count);

struct latencies {
    double p50_us, p99_us, p999_us;
};

/*
 * For a round's time, requests arrive evenly at `load->rate` whether or not earlier ones have been
 * answered. Each is timed from when it was due, so a stall counts against all that it holds up.
 */
struct latencies load_run_at_rate(const struct target *target, const struct settings *settings,
                                  const struct load *load);
