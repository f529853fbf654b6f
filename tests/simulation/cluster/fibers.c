#include "simulation/cluster/fibers.h"

#include "shm/base/failure.h"
#include "simulation/cluster/run.h"

#include <errno.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define BEGIN_SWITCH __sanitizer_start_switch_fiber
#define END_SWITCH(fake_stack) __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL)
#define FORGET_FRAMES ASAN_UNPOISON_MEMORY_REGION
#else
#define BEGIN_SWITCH(fake_stack, stack, size) (void)(fake_stack)
#define END_SWITCH(fake_stack) (void)(fake_stack)
#define FORGET_FRAMES(stack, size) (void)(stack)
#endif

#define STACK_SIZE MIB
#define GUARD_SIZE (64 * KIB)

struct fiber {
    uint64_t id; /* zero while the slot is free; else the slot's index, modulo FIBERS_MAX */
    struct process *process;
    int64_t due_us, frozen_until_us;
    void *(*run)(void *argument);
    void *argument;
    char *stack;
    ucontext_t context;
};

static struct {
    int64_t now_us;
    struct fiber fibers[FIBERS_MAX];
    size_t slots_used;
    uint64_t started;
    struct fiber *running;
    struct waiters joiners;
} scheduler;

int64_t now_us(void)
{
    return scheduler.now_us;
}

struct process *fiber_process(void)
{
    return scheduler.running->process;
}

static int64_t after_a_moment_us(void)
{
    return scheduler.now_us + run_between(1, run_one_in(500) ? 10 * MS_US : 40);
}

/* Moves the clock on to when it is due. */
static struct fiber *choose_next(void)
{
    struct fiber *next = NULL;
    int64_t next_us = NEVER;
    for (size_t i = 0; i < scheduler.slots_used; i++) {
        struct fiber *fiber = &scheduler.fibers[i];
        int64_t due_us = MAX(fiber->due_us, fiber->frozen_until_us);
        if (fiber->id && due_us < next_us) {
            next = fiber;
            next_us = due_us;
        }
    }
    EXPECT(next, "every thread waits for ever");
    scheduler.now_us = MAX(scheduler.now_us, next_us);
    run_digest(&(uint64_t){(uint64_t)scheduler.now_us ^ next->id << 32}, sizeof(uint64_t));
    return next;
}

/*
 * AddressSanitizer forgets a stack's frames at each swapcontext(), and before each call of a
 * function that does not return. That is slow, and would blind it, so this uses neither.
 */
static __attribute__((noinline)) void switch_to(struct fiber *fiber)
{
    void *fake_stack = NULL;
    volatile bool has_left = false;
    getcontext(&scheduler.running->context);
    if (!has_left) {
        has_left = true;
        scheduler.running = fiber;
        BEGIN_SWITCH(&fake_stack, fiber->stack, STACK_SIZE);
        setcontext(&fiber->context);
    }
    END_SWITCH(fake_stack);
}

void fibers_run(void)
{
    struct fiber *fiber = scheduler.running = choose_next();
    BEGIN_SWITCH(NULL, fiber->stack, STACK_SIZE);
    setcontext(&fiber->context);
    abort();
}

void fiber_exit(void)
{
    scheduler.running->id = 0;
    waiters_wake(&scheduler.joiners);
    fibers_run();
}

static void enter(void)
{
    END_SWITCH(NULL);
    scheduler.running->run(scheduler.running->argument);
    fiber_exit();
}

static char *map_stack(void)
{
    char *guard = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    INVARIANT(guard != MAP_FAILED && mprotect(guard, GUARD_SIZE, PROT_NONE) == 0);
    return guard + GUARD_SIZE;
}

static __attribute__((noinline)) void prepare_context(struct fiber *fiber)
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    makecontext(&fiber->context, enter, 0);
}

uint64_t fiber_start(struct process *process, void *(*run)(void *argument), void *argument)
{
    size_t slot = 0;
    while (scheduler.fibers[slot].id)
        EXPECT(++slot < FIBERS_MAX, "there are over %d threads", FIBERS_MAX);
    scheduler.slots_used = MAX(scheduler.slots_used, slot + 1);
    struct fiber *fiber = &scheduler.fibers[slot];
    *fiber = (struct fiber){.id = ++scheduler.started * FIBERS_MAX + slot,
                            .process = process,
                            .due_us = after_a_moment_us(),
                            .run = run,
                            .argument = argument,
                            .stack = fiber->stack ? fiber->stack : map_stack()};
    FORGET_FRAMES(fiber->stack, STACK_SIZE);
    prepare_context(fiber);
    return fiber->id;
}

void fiber_join(uint64_t id)
{
    while (scheduler.fibers[id % FIBERS_MAX].id == id)
        waiters_wait(&scheduler.joiners, NEVER);
}

void fiber_wait(int64_t until_us)
{
    int own_errno = errno;
    scheduler.running->due_us = until_us;
    struct fiber *next = choose_next();
    if (next != scheduler.running)
        switch_to(next);
    errno = own_errno;
}

void fiber_sleep(int64_t duration_us)
{
    for (int64_t until_us = scheduler.now_us + duration_us; scheduler.now_us < until_us;)
        fiber_wait(until_us);
}

void fiber_yield(void)
{
    fiber_wait(after_a_moment_us());
}

void waiters_add(struct waiters *waiters)
{
    size_t slot = (size_t)(scheduler.running - scheduler.fibers);
    waiters->bits[slot / 64] |= UINT64_C(1) << slot % 64;
}

void waiters_wake(struct waiters *waiters)
{
    for (size_t word = 0; word < COUNT_OF(waiters->bits); word++) {
        for (uint64_t *bits = &waiters->bits[word]; *bits; *bits &= *bits - 1) {
            struct fiber *fiber = &scheduler.fibers[word * 64 + (size_t)__builtin_ctzll(*bits)];
            int64_t due_us = after_a_moment_us();
            fiber->due_us = MIN(fiber->due_us, due_us);
        }
    }
}

void fibers_freeze(const struct process *process, bool all, int64_t until_us)
{
    struct fiber *chosen = NULL;
    uint32_t seen = 0;
    for (struct fiber *fiber = scheduler.fibers; fiber < scheduler.fibers + FIBERS_MAX; fiber++) {
        if (!fiber->id || fiber->process != process)
            continue;
        if (all)
            fiber->frozen_until_us = MAX(fiber->frozen_until_us, until_us);
        if (run_one_in(++seen))
            chosen = fiber;
    }
    if (chosen)
        chosen->frozen_until_us = MAX(chosen->frozen_until_us, until_us);
}

void fibers_kill(const struct process *process)
{
    for (size_t i = 0; i < scheduler.slots_used; i++)
        if (scheduler.fibers[i].process == process)
            scheduler.fibers[i].id = 0;
}
