/*
 * A follower's approach to its leader, on a thread of its own: it finds the host, connects, says
 * hello, and fetches a checkpoint if that is the answer.
 */
#pragma once

#include "net/replication/replication_protocol.h"
#include "shm/base/failure.h"

#include <pthread.h>
#include <stdatomic.h>

struct handshake {
    struct address leader;
    struct wire_hello hello;
    struct files *files;
    bool is_keeping; /* see struct node */
    int wake_fd;     /* an eventfd, written when it is done */

    pthread_t thread;
    atomic_bool is_cancelled, is_fetching, is_done;

    int error;
    struct failure failure;
    struct wire_welcome welcome;
    int fd; /* the caller's to close, unless negative */
};

/* The first five fields are filled in. */
int handshake_start(struct handshake *handshake);

/* Waits for the thread, which takes a moment at most once it is done or cancelled. */
void handshake_join(struct handshake *handshake);
