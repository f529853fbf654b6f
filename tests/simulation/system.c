#include "simulation/system.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

static struct {
    struct random *random;
    uint32_t fail_in;
    bool lets_fail;
    uint64_t failures;
} plan;

void system_init(struct random *random)
{
    plan.random = random;
    plan.failures = 0;
}

void system_fail_in(uint32_t allocations)
{
    plan.fail_in = allocations;
}

void system_let_fail(bool lets)
{
    plan.lets_fail = lets;
}

uint64_t system_failures(void)
{
    return plan.failures;
}

bool system_lets_fail(void)
{
    return plan.lets_fail;
}

void system_count_failure(void)
{
    plan.failures++;
}

static bool fails(void)
{
    if (!plan.lets_fail || plan.fail_in == 0 || --plan.fail_in > 0)
        return false;
    plan.failures++;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__real_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset);

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return fails() ? NULL : __real_realloc(old, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : __real_aligned_alloc(alignment, size);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    return fails() ? MAP_FAILED : __real_mmap(at, size, protection, flags, fd, offset);
}

/* A life touches little of its segment, so backing whole extents would take most of its time. */
int __wrap_fallocate(int fd, int mode, off_t offset, off_t size)
{
    (void)fd;
    (void)mode;
    (void)offset;
    (void)size;
    return fails() ? -1 : 0;
}

int __wrap_madvise(void *at, size_t size, int advice)
{
    (void)at;
    (void)size;
    (void)advice;
    return 0;
}

/* The thread that backs extents ahead of need would race the writer for the planned failure. */
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    (void)thread;
    (void)attributes;
    (void)run;
    (void)argument;
    return EAGAIN;
}

ssize_t __wrap_getrandom(void *data, size_t size, unsigned flags)
{
    (void)flags;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)data)[i] = (uint8_t)random_below(plan.random, 256);
    return (ssize_t)size;
}
// NOLINTEND(bugprone-reserved-identifier)
