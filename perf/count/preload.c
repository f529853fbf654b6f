/*
 * Preloaded into a server that runs under callgrind.
 *
 * The server is then some fifty times slower, so by a real clock its turns would overrun, and it
 * would do work that it normally does not. These clocks advance only when they are read.
 *
 * SIGUSR1 turns counting on, and writes out and resets the counts.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define SECOND_NS 1000000000
#define READING_NS 1000
#define COARSE_TICK_NS (1 << 22)

static uint64_t start_ns[CLOCK_BOOTTIME + 1];
static _Atomic uint64_t elapsed_ns;

static sigset_t awaited;

/* A thread, because callgrind aborts if counting begins inside a signal handler. */
static void *dump_when_asked(void *unused)
{
    for (int number; sigwait(&awaited, &number) == 0;) {
        CALLGRIND_START_INSTRUMENTATION;
        CALLGRIND_DUMP_STATS;
    }
    return unused;
}

static void start_dumping_thread(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    pthread_sigmask(SIG_BLOCK, &all, &before); /* so that it takes none of the server's */
    if (pthread_create(&(pthread_t){0}, NULL, dump_when_asked, NULL))
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((constructor)) static void begin(void)
{
    for (clockid_t clock = 0; clock <= CLOCK_BOOTTIME; clock++) {
        struct timespec now;
        syscall(SYS_clock_gettime, clock, &now);
        start_ns[clock] = (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
    }
    if (RUNNING_ON_VALGRIND)
        start_dumping_thread();
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    /* Another library's constructor may come before ours. */
    if (clock < 0 || clock > CLOCK_BOOTTIME || start_ns[clock] == 0)
        return (int)syscall(SYS_clock_gettime, clock, now);
    uint64_t ns = atomic_fetch_add(&elapsed_ns, READING_NS);
    if (clock == CLOCK_MONOTONIC_COARSE)
        ns -= ns % COARSE_TICK_NS;
    ns += start_ns[clock];
    *now = (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
    return 0;
}
