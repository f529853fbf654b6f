/*
 * One seed's run: its randomness, its counts and its trace.
 *
 * The system calls that are stood in for take no context, so this simulator keeps its state in
 * static variables. Each run has a process of its own, which starts them afresh and frees whatever
 * the killed nodes left.
 */
#pragma once

#include "shm/base/bytes.h"
#include "support/random.h"

enum count {
    COUNT_KILLS,
    COUNT_POWER_CUTS,
    COUNT_CLEAN_STOPS,
    COUNT_DISK_ERRORS,
    COUNT_RELAY_RESTARTS,
    COUNT_FAILOVERS,
    COUNT_HANDOVERS,
    COUNT_DROPPED_TAILS,
    COUNT_FETCHED_CHECKPOINTS,
    COUNT_EXPIRED_LEASES,
    COUNT_LOST_ETCD_ANSWERS,
    COUNT_LATE_ETCD_COMMITS,
    COUNT_SHORT_SENDS,
    COUNT_HELD_READS,
    COUNT_SOLD_OUT,
    COUNT_UNANSWERED_KEPT,
    COUNT_UNANSWERED_LOST,
    COUNT_TRANSACTIONS,
    COUNT_WRITES,
    COUNTS,
};

struct outcome {
    uint64_t counts[COUNTS];
    uint64_t digest; /* of every switch of threads, and of all bytes on the network */
};

void run_begin(uint64_t seed, bool traces, struct outcome *outcome);

struct random *run_random(void);
uint32_t run_below(uint64_t bound);
int64_t run_between(int64_t least, int64_t most);
bool run_one_in(uint32_t times);

void run_count(enum count count);
void run_digest(const void *data, size_t size);

/* Prints a line with the time, if the run is traced. */
__attribute__((format(printf, 1, 2))) void run_trace(const char *format, ...);

/* Names the seed, and exits with 1. */
__attribute__((format(printf, 1, 2))) _Noreturn void run_fail(const char *format, ...);

#define EXPECT(condition, ...) ((condition) ? (void)0 : run_fail(__VA_ARGS__))
