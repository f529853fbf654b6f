/*
 * rte_ring re-reads its size and mask on every call, so they must be out of the peer's reach. Each
 * ring therefore starts two cache lines before a page boundary: the page that holds those fields is
 * private to each process, and only the positions and cells after them are shared.
 *
 *     | private page | shared half: positions, cells, sleep flag | private page | shared half |
 *
 * Only the inline single-producer and single-consumer calls are used, so nothing links to DPDK.
 */
#include "shm/ring/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RTE_USE_C11_MEM_MODEL
#include <rte_ring_elem.h>

#define PAGE (64 * KIB)                                /* a multiple of every page size in use */
#define PRIVATE_FIELDS offsetof(struct rte_ring, prod) /* 128 bytes, or 256 on Arm */
#define RING_CELLS 2048
#define BURST 64
#define CELL_BYTES 63
#define HALF (3 * PAGE)
#define REGION (2 * (PAGE + HALF))
#define FLAG_OFFSET (HALF - 64)

struct cell {
    uint8_t size;
    char bytes[CELL_BYTES];
};

_Static_assert(offsetof(struct rte_ring, size) < PRIVATE_FIELDS &&
                   offsetof(struct rte_ring, mask) < PRIVATE_FIELDS &&
                   offsetof(struct rte_ring, capacity) < PRIVATE_FIELDS &&
                   offsetof(struct rte_ring, cons) > PRIVATE_FIELDS,
               "the private part of a ring");
_Static_assert(sizeof(struct rte_ring) + RING_CELLS * sizeof(struct cell) <= FLAG_OFFSET,
               "a ring fits its half");

static int map_pair(struct ring_pair *pair, int fd, size_t outgoing)
{
    int protection = PROT_READ | PROT_WRITE;
    uint8_t *region = mmap(NULL, REGION, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED)
        return -errno;
    struct rte_ring *rings[2];
    _Atomic uint32_t *flags[2];
    for (size_t i = 0; i < 2; i++) {
        uint8_t *half = region + PAGE + i * (PAGE + HALF);
        if (mmap(half, HALF, protection, MAP_SHARED | MAP_FIXED, fd, (off_t)(i * HALF)) ==
            MAP_FAILED) {
            int error = -errno;
            munmap(region, REGION);
            return error;
        }
        rings[i] = (struct rte_ring *)(half - PRIVATE_FIELDS);
        rings[i]->size = RING_CELLS;
        rings[i]->mask = rings[i]->capacity = RING_CELLS - 1;
        flags[i] = (_Atomic uint32_t *)(half + FLAG_OFFSET);
    }
    *pair = (struct ring_pair){region, rings[outgoing], rings[1 - outgoing], flags[outgoing],
                               flags[1 - outgoing]};
    return 0;
}

int ring_pair_create(struct ring_pair *pair)
{
    int fd = memfd_create("hotshelf-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    int error = fallocate(fd, 0, 0, 2 * HALF) < 0 ? -errno : map_pair(pair, fd, 0);
    /* A client that could shrink the file would kill the server with SIGBUS. */
    if (!error && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0) {
        error = -errno;
        ring_pair_close(pair);
    }
    if (error)
        close(fd);
    return error ? error : fd;
}

int ring_pair_resume(struct ring_pair *pair, int fd)
{
    return map_pair(pair, fd, 0);
}

int ring_pair_join(struct ring_pair *pair, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    return status.st_size == 2 * HALF ? map_pair(pair, fd, 1) : -EPROTO;
}

void ring_pair_close(struct ring_pair *pair)
{
    if (pair->region)
        munmap(pair->region, REGION);
    *pair = (struct ring_pair){0};
}

int64_t ring_pair_write(const struct ring_pair *pair, struct bytes bytes)
{
    size_t written = 0;
    while (written < bytes.size) {
        struct cell cells[BURST];
        uint32_t count = 0;
        for (size_t at = written; at < bytes.size && count < BURST; at += CELL_BYTES) {
            struct cell *cell = &cells[count++];
            /* Whole cells are copied, and must not show the peer what was on this stack. */
            *cell = (struct cell){.size = (uint8_t)MIN(bytes.size - at, CELL_BYTES)};
            memcpy(cell->bytes, bytes.data + at, cell->size);
        }
        unsigned room;
        uint32_t taken =
            rte_ring_sp_enqueue_burst_elem(pair->out, cells, sizeof *cells, count, &room);
        if (room >= RING_CELLS)
            return -EPROTO;
        written = MIN(bytes.size, written + (size_t)taken * CELL_BYTES);
        if (taken < count)
            break;
    }
    return (int64_t)written;
}

int64_t ring_pair_read(const struct ring_pair *pair, struct buffer *into)
{
    size_t before = into->size;
    unsigned backlog = 1;
    for (size_t burst = 0; burst < RING_CELLS / BURST && backlog > 0; burst++) {
        struct cell cells[BURST]; /* a private copy, which the peer cannot change once checked */
        uint32_t count =
            rte_ring_sc_dequeue_burst_elem(pair->in, cells, sizeof *cells, BURST, &backlog);
        if (backlog >= RING_CELLS)
            return -EPROTO;
        for (uint32_t i = 0; i < count; i++) {
            if (cells[i].size == 0 || cells[i].size > CELL_BYTES)
                return -EPROTO;
            buffer_append(into, cells[i].bytes, cells[i].size);
        }
    }
    return into->failed ? -ENOMEM : (int64_t)(into->size - before);
}

bool ring_pair_sleep(const struct ring_pair *pair, uint32_t events)
{
    atomic_fetch_or_explicit(pair->asleep, events, memory_order_relaxed);
    /* Pairs with the fence in ring_pair_should_wake(): one of us sees the other's store. */
    atomic_thread_fence(memory_order_seq_cst);
    /* The very positions that reading and writing go by, so that false means they will progress. */
    bool has_bytes = pair->in->prod.tail != pair->in->cons.head;
    bool has_room = pair->out->prod.head - pair->out->cons.tail != RING_CELLS - 1;
    return !(events & RING_BYTES && has_bytes) && !(events & RING_ROOM && has_room);
}

bool ring_pair_should_wake(const struct ring_pair *pair, uint32_t events)
{
    /* Pairs with the fence in ring_pair_sleep(). */
    atomic_thread_fence(memory_order_seq_cst);
    return atomic_load_explicit(pair->peer_asleep, memory_order_relaxed) & events &&
           atomic_exchange_explicit(pair->peer_asleep, 0, memory_order_relaxed);
}
