#include "simulation/cluster/descriptors.h"

#include "simulation/cluster/processes.h"
#include "simulation/cluster/run.h"

#include <glib.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* No real descriptor is this high, so a call that is not stood in for fails with EBADF. */
#define FD_BASE 2000000000

/* The table's first place is the standard input's. */
static struct description **place_of(struct descriptor_table *table, int fd)
{
    EXPECT(fd == STDIN_FILENO || (fd > FD_BASE && fd < FD_BASE + DESCRIPTORS_MAX),
           "descriptor %d is not a simulated one", fd);
    return &table->open[fd == STDIN_FILENO ? 0 : fd - FD_BASE];
}

int descriptor_open(struct description *description)
{
    struct descriptor_table *table = &fiber_process()->descriptors;
    int index = 1;
    while (table->open[index])
        EXPECT(++index < DESCRIPTORS_MAX, "a process leaks descriptors");
    table->open[index] = description;
    description->references++;
    return FD_BASE + index;
}

void *descriptor_get(int fd, const struct description_kind *kind)
{
    struct description *description = *place_of(&fiber_process()->descriptors, fd);
    EXPECT(description, "a closed descriptor is used");
    EXPECT(!kind || description->kind == kind, "%s is used as %s", description->kind->name,
           kind->name);
    return description;
}

void descriptor_share(int fd, struct descriptor_table *table, int new_fd)
{
    struct description *description = *place_of(table, new_fd) = descriptor_get(fd, NULL);
    description->references++;
}

static void vacate(struct description **place)
{
    struct description *description = *place;
    *place = NULL;
    if (description && --description->references == 0 && description->kind->release)
        description->kind->release(description);
}

void descriptors_close_all(struct descriptor_table *table)
{
    for (size_t i = 0; i < DESCRIPTORS_MAX; i++)
        vacate(&table->open[i]);
}

void description_changed(struct description *description)
{
    description->changes++;
    waiters_wake(&description->waiters);
}

static uint32_t ready_events(const struct description *description, uint32_t wanted)
{
    return description->kind->poll(description) & (wanted | POLLERR | POLLHUP);
}

static int64_t deadline_us(int timeout_ms)
{
    return timeout_ms < 0 ? NEVER : now_us() + timeout_ms * MS_US;
}

struct counter {
    struct description description;
    uint64_t count;
    bool blocks;
};

static uint32_t poll_counter(const struct description *description)
{
    return ((const struct counter *)description)->count > 0 ? POLLIN : 0;
}

static const struct description_kind counter_kind = {"an eventfd", poll_counter};

void description_signal(struct description *eventfd)
{
    ((struct counter *)eventfd)->count++;
    description_changed(eventfd);
}

struct interest {
    struct description *description;
    struct epoll_event event;
    uint64_t changes_seen;
    bool is_spent; /* under EPOLLONESHOT */
};

struct epoll_set {
    struct description description;
    GArray *interests;
};

static const struct description_kind epoll_kind = {"an epoll set"};

static uint32_t take_events(struct interest *interest)
{
    const struct description *description = interest->description;
    uint32_t wanted = interest->event.events;
    if (description->references == 0 || interest->is_spent ||
        (wanted & EPOLLET && interest->changes_seen == description->changes))
        return 0;
    uint32_t events = ready_events(description, wanted);
    interest->changes_seen = description->changes;
    interest->is_spent = events && wanted & EPOLLONESHOT;
    return events;
}

/* They come in any order. */
static int collect_events(const struct epoll_set *set, struct epoll_event *events, int room)
{
    int count = 0;
    uint32_t size = set->interests->len;
    for (uint32_t i = 0, first = run_below(size); i < size && count < room; i++) {
        struct interest *interest =
            &g_array_index(set->interests, struct interest, (first + i) % size);
        uint32_t ready = take_events(interest);
        if (ready)
            events[count++] = (struct epoll_event){ready, interest->event.data};
    }
    return count;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
int __wrap_close(int fd)
{
    descriptor_get(fd, NULL);
    vacate(place_of(&fiber_process()->descriptors, fd));
    return 0;
}

int __wrap_fcntl(int fd, int command, ...)
{
    (void)command;
    descriptor_get(fd, NULL);
    return 0;
}

int __wrap_poll(struct pollfd *polled, nfds_t count, int timeout_ms)
{
    int64_t until_us = deadline_us(timeout_ms);
    for (fiber_yield();; fiber_wait(until_us)) {
        int ready = 0;
        for (nfds_t i = 0; i < count; i++) {
            polled[i].revents =
                (short)ready_events(descriptor_get(polled[i].fd, NULL), (uint16_t)polled[i].events);
            ready += polled[i].revents != 0;
        }
        if (ready > 0 || now_us() >= until_us)
            return ready;
        for (nfds_t i = 0; i < count; i++)
            waiters_add(&((struct description *)descriptor_get(polled[i].fd, NULL))->waiters);
    }
}

int __wrap_eventfd(unsigned count, int flags)
{
    struct counter *counter = g_new(struct counter, 1);
    *counter = (struct counter){{&counter_kind}, count, !(flags & EFD_NONBLOCK)};
    return descriptor_open(&counter->description);
}

int __wrap_eventfd_read(int fd, eventfd_t *count)
{
    struct counter *counter = descriptor_get(fd, &counter_kind);
    while (counter->count == 0 && counter->blocks)
        waiters_wait(&counter->description.waiters, NEVER);
    if (counter->count == 0)
        return (int)system_result(-EAGAIN);
    *count = counter->count;
    counter->count = 0;
    return 0;
}

int __wrap_eventfd_write(int fd, eventfd_t count)
{
    struct counter *counter = descriptor_get(fd, &counter_kind);
    counter->count += count;
    description_changed(&counter->description);
    return 0;
}

int __wrap_epoll_create1(int flags)
{
    (void)flags;
    struct epoll_set *set = g_new(struct epoll_set, 1);
    *set = (struct epoll_set){{&epoll_kind}, g_array_new(false, false, sizeof(struct interest))};
    return descriptor_open(&set->description);
}

int __wrap_epoll_ctl(int set_fd, int operation, int fd, struct epoll_event *event)
{
    GArray *interests = ((struct epoll_set *)descriptor_get(set_fd, &epoll_kind))->interests;
    struct description *description = descriptor_get(fd, NULL);
    uint32_t at = 0;
    while (at < interests->len &&
           g_array_index(interests, struct interest, at).description != description)
        at++;
    if ((at < interests->len) == (operation == EPOLL_CTL_ADD))
        return (int)system_result(at < interests->len ? -EEXIST : -ENOENT);
    if (operation != EPOLL_CTL_ADD)
        g_array_remove_index_fast(interests, at);
    if (operation != EPOLL_CTL_DEL)
        g_array_append_vals(interests, &(struct interest){description, *event, UINT64_MAX}, 1);
    return 0;
}

int __wrap_epoll_wait(int fd, struct epoll_event *events, int room, int timeout_ms)
{
    const struct epoll_set *set = descriptor_get(fd, &epoll_kind);
    int64_t until_us = deadline_us(timeout_ms);
    for (fiber_yield();; fiber_wait(until_us)) {
        int count = collect_events(set, events, room);
        if (count > 0 || now_us() >= until_us)
            return count;
        for (uint32_t i = 0; i < set->interests->len; i++)
            waiters_add(&g_array_index(set->interests, struct interest, i).description->waiters);
    }
}
// NOLINTEND(bugprone-reserved-identifier)
