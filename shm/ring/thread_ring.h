/*
 * Passes whole buffers from one thread to another of the same process, without a lock or a copy.
 * A consumer that has nothing to do sleeps on a doorbell, which the producer rings only then.
 */
#pragma once

#include "shm/base/buffer.h"

#include <stdatomic.h>

struct thread_ring;

/* Null without memory. Destroying it frees the buffers that are still in it, and ignores null. */
struct thread_ring *thread_ring_create(void);
void thread_ring_destroy(struct thread_ring *ring);

/* Takes the buffer over, and leaves it as zeros. False if the ring is full. */
bool thread_ring_put(struct thread_ring *ring, struct buffer *buffer);

/* These two are the consumer's. */
bool thread_ring_take(struct thread_ring *ring, struct buffer *buffer);
bool thread_ring_is_empty(const struct thread_ring *ring);

/* Of one consumer, for all its rings. */
struct doorbell {
    int fd; /* an eventfd, which the consumer waits for and then reads */
    atomic_bool is_armed;
};

/* The consumer arms it, and may then sleep if it finds its rings empty. */
void doorbell_arm(struct doorbell *doorbell);
void doorbell_disarm(struct doorbell *doorbell);

/* After a put. */
void doorbell_ring(struct doorbell *doorbell);
