#include "shm/ring/thread_ring.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#define RTE_USE_C11_MEM_MODEL
#include <rte_ring_elem.h>

#define RING_BUFFERS 1024

/* rte_ring expects its elements right behind it. */
struct thread_ring {
    struct rte_ring ring;
    struct buffer buffers[RING_BUFFERS];
};

struct thread_ring *thread_ring_create(void)
{
    struct thread_ring *ring = aligned_alloc(_Alignof(struct thread_ring), sizeof *ring);
    if (!ring)
        return NULL;
    memset(&ring->ring, 0, sizeof ring->ring);
    ring->ring.size = RING_BUFFERS;
    ring->ring.mask = ring->ring.capacity = RING_BUFFERS - 1;
    return ring;
}

void thread_ring_destroy(struct thread_ring *ring)
{
    for (struct buffer buffer; ring && thread_ring_take(ring, &buffer);)
        buffer_free(&buffer);
    free(ring);
}

bool thread_ring_put(struct thread_ring *ring, struct buffer *buffer)
{
    if (rte_ring_sp_enqueue_elem(&ring->ring, buffer, sizeof *buffer) != 0)
        return false;
    *buffer = (struct buffer){0};
    return true;
}

bool thread_ring_take(struct thread_ring *ring, struct buffer *buffer)
{
    return rte_ring_sc_dequeue_elem(&ring->ring, buffer, sizeof *buffer) == 0;
}

/* rte_ring_empty() would read the producer's position by a plain load. */
bool thread_ring_is_empty(const struct thread_ring *ring)
{
    return __atomic_load_n(&ring->ring.prod.tail, __ATOMIC_RELAXED) == ring->ring.cons.head;
}

void doorbell_arm(struct doorbell *doorbell)
{
    atomic_store_explicit(&doorbell->is_armed, true, memory_order_relaxed);
    /* Pairs with the fence in doorbell_ring(): one of us sees the other's store. */
    atomic_thread_fence(memory_order_seq_cst);
}

void doorbell_disarm(struct doorbell *doorbell)
{
    atomic_store_explicit(&doorbell->is_armed, false, memory_order_relaxed);
}

void doorbell_ring(struct doorbell *doorbell)
{
    /* Pairs with the fence in doorbell_arm(). */
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&doorbell->is_armed, memory_order_relaxed) &&
        atomic_exchange_explicit(&doorbell->is_armed, false, memory_order_relaxed))
        eventfd_write(doorbell->fd, 1);
}
