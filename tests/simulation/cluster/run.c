#include "simulation/cluster/run.h"

#include "simulation/cluster/fibers.h"

#include <stdarg.h>
#include <unistd.h>

static struct {
    uint64_t seed;
    bool traces;
    struct random random;
    struct outcome *outcome;
    FILE *errors; /* the real stderr, which nodes.c replaces */
} run;

void run_begin(uint64_t seed, bool traces, struct outcome *outcome)
{
    run.seed = seed;
    run.traces = traces;
    /* Neighbouring seeds would otherwise begin alike. */
    run.random = random_from(seed * UINT64_C(0x9e3779b97f4a7c15) >> 16);
    run.outcome = outcome;
    run.errors = stderr;
    *outcome = (struct outcome){0};
}

struct random *run_random(void)
{
    return &run.random;
}

uint32_t run_below(uint64_t bound)
{
    return random_below(&run.random, bound);
}

int64_t run_between(int64_t least, int64_t most)
{
    return least + run_below((uint64_t)(most - least + 1));
}

bool run_one_in(uint32_t times)
{
    return run_below(times) == 0;
}

void run_count(enum count count)
{
    run.outcome->counts[count]++;
}

void run_digest(const void *data, size_t size)
{
    uint64_t digest = run.outcome->digest;
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    run.outcome->digest = digest;
}

static void print_line(const char *format, va_list arguments)
{
    fprintf(run.errors, "seed %" PRIu64 " at %.6f s: ", run.seed, (double)now_us() / SECOND_US);
    vfprintf(run.errors, format, arguments);
    fputc('\n', run.errors);
}

void run_trace(const char *format, ...)
{
    if (!run.traces)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void run_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    _exit(1);
}
