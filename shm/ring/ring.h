/*
 * A pair of single-producer rings between one client thread and the server, carrying a byte stream
 * each way. Neither end trusts the other: whatever the peer writes into the shared pages, this end
 * stays within them and never spins.
 *
 * There is no wake-up here. An end that is about to sleep calls ring_pair_sleep(); the other, after
 * moving any bytes, calls ring_pair_should_wake() and rings a doorbell of its own choosing.
 */
#pragma once

#include "shm/base/buffer.h"

#include <stdatomic.h>

struct ring_pair {
    uint8_t *region; /* null while closed */
    struct rte_ring *out, *in;
    _Atomic uint32_t *asleep, *peer_asleep;
};

/* The server's end. Returns a descriptor to hand to the client and close, or a negative errno. */
int ring_pair_create(struct ring_pair *pair);

/* The server's end of a pair that its predecessor made. The caller keeps `fd`. */
int ring_pair_resume(struct ring_pair *pair, int fd);

/* The client's end. The caller keeps `fd`. */
int ring_pair_join(struct ring_pair *pair, int fd);

void ring_pair_close(struct ring_pair *pair);

/* Returns how many bytes fitted, or -EPROTO if the peer has damaged the ring. */
int64_t ring_pair_write(const struct ring_pair *pair, struct bytes bytes);

/* Appends what has arrived, a ringful at most. Returns the byte count, -EPROTO or -ENOMEM. */
int64_t ring_pair_read(const struct ring_pair *pair, struct buffer *into);

enum ring_event { RING_BYTES = 1, RING_ROOM = 2 };

/* Asks to be woken on any of `events`. Returns false if one of them has come already. */
bool ring_pair_sleep(const struct ring_pair *pair, uint32_t events);

/* After causing `events`. Being woken ends all that the peer had asked for. */
bool ring_pair_should_wake(const struct ring_pair *pair, uint32_t events);
