/*
 * What all parts of hotshelf-bench share. A peer is a Redis or Valkey that hotshelf is compared
 * with. Any failure or wrong reply ends the program.
 */
#pragma once

#include "engine/values/units.h"
#include "net/toolkit/target.h"

#include <stdio.h>

#define ROUNDS_MAX 25
#define PAIRS_MAX 200
#define DATABASES_MAX 8
#define PEERS_MAX 7
#define SERVERS_MAX (1 + PEERS_MAX)

struct settings {
    uint32_t members; /* of the board */
    uint32_t users;   /* who claim, or have todos */
    uint32_t connections;
    uint32_t pipeline;
    uint32_t cores; /* for the suite threads to assume; zero for those that there are */
    uint32_t rounds;
    uint32_t shards; /* of the cluster that the keyed suites run on; zero for a lone server */
    int64_t round_ms;
    uint32_t seed;
    bool skewed;
    bool brief;        /* no latencies, and no rows that only give context */
    uint32_t arrivals; /* requests a second for latency runs; zero to choose by the peers */
    const char *dir;   /* where the servers' data goes */
    const char *peers[PEERS_MAX]; /* each a redis-server, or a program that takes its flags */
    size_t peer_count;
    struct cli_target running; /* if it has a port: a hotshelf to use instead of starting one */
    char tag[16];              /* a prefix for every name stored in that server */
    const char *brokers;       /* of a Kafka to make topics in; or null */
    const char *class_path;    /* of perf/java, compiled, and of its jars; or null */
    const char *databases[DATABASES_MAX]; /* the URLs of empty ones */
    size_t database_count;
    struct report *report;
    const char *build;          /* the directory that hotshelf is started from */
    const char *const *wrapper; /* the words of a program to run it under, and null; or null */
    const char *against;        /* another build directory to compare with; or null */
    uint32_t pairs;             /* of rounds in each pass of that comparison */
};

__attribute__((format(printf, 1, 2))) _Noreturn void bench_fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) void bench_progress(const char *format, ...);

#define VERIFY(condition)                                                                          \
    ((condition) ? (void)0 : bench_fail("wrong result: expected %s", #condition))

/* The directory that this program is in. */
const char *bench_own_build(void);

/* The most memory that a live process has had. Negative once it has ended. */
int64_t bench_peak_mib(int pid);

/* Runs a program, which must succeed, and returns that figure. `environment` is optional. */
int64_t bench_run_program(const char **words, char **environment);

/*
 * Zeroed memory for a model that is read at random, in huge pages: with small ones, TLB misses
 * would take a quarter of the load generator's time. Freed by g_aligned_free().
 */
void *bench_new_model(size_t count, size_t size);

/* Sorts `samples`, and returns the one that `fraction` of them are below. */
double bench_quantile(double *samples, size_t count, double fraction);

/* Sorts them too. Of an even count, it is midway between the middle two. */
double bench_median(double *samples, size_t count);

/* How many allocations this thread has made. */
uint64_t bench_allocations(void);
