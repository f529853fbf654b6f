/*
 * Virtual time, and fibers: coroutines that stand for threads. One runs at a time, until it waits;
 * the clock then jumps to the fiber that is due first. Waking takes a random time, so the seed
 * decides the order.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MS_US INT64_C(1000)
#define SECOND_US INT64_C(1000000)
#define NEVER INT64_MAX
#define FIBERS_MAX 128

struct process;

/* The fibers that wait for something. Any may be woken in vain, so each waits in a loop. */
struct waiters {
    uint64_t bits[FIBERS_MAX / 64];
};

int64_t now_us(void);

/* Runs the fibers that have been started. One of them must end the run by exiting. */
_Noreturn void fibers_run(void);

/* Returns an id that no other fiber will have. */
uint64_t fiber_start(struct process *process, void *(*run)(void *argument), void *argument);
void fiber_join(uint64_t id);

/* The running fiber's. */
struct process *fiber_process(void);

void fiber_sleep(int64_t duration_us);

/* Lets others run for a moment, as a kernel may at any system call. */
void fiber_yield(void);

/* Waits until it is woken through any `waiters` that it has been added to, or until then. */
void fiber_wait(int64_t until_us);
void waiters_add(struct waiters *waiters);
void waiters_wake(struct waiters *waiters);

static inline void waiters_wait(struct waiters *waiters, int64_t until_us)
{
    waiters_add(waiters);
    fiber_wait(until_us);
}

/* Keeps all of a process's fibers from running until then, or else one chosen at random. */
void fibers_freeze(const struct process *process, bool all, int64_t until_us);

/* Ends them where they stand. If the running fiber is one, it goes on until fiber_exit(). */
void fibers_kill(const struct process *process);
_Noreturn void fiber_exit(void);
