/*
 * A follower's side of the handshake, which blocks and so has a thread of its own. It resolves the
 * leader's host, connects, sends the hello, and fetches a checkpoint if the welcome says to.
 */
#pragma once

#include "net/protocol/replication_protocol.h"
#include "net/replication/replication_options.h"
#include "net/tls/channel.h"
#include "shm/base/failure.h"

#include <pthread.h>
#include <stdatomic.h>

#define HANDSHAKE_UNREADABLE (-EREMOTEIO) /* the error if the leader cannot read its own events */

struct server_options;

struct handshake {
    const struct server_options *options; /* this node's own */
    struct address leader;
    struct repl_hello hello;
    SSL_CTX *tls_context; /* null for clear text */
    struct files *files;
    bool keeps_data; /* see struct node_record */
    int wake_fd;     /* an eventfd, written when it is done */

    pthread_t thread;
    atomic_bool is_cancelled, is_fetching, is_done;

    /* The result, to be read after handshake_join(). */
    int error;
    struct failure failure;
    struct repl_welcome welcome;
    struct channel channel; /* the caller's to close */
};

/* Fails if following that node would need clear text on the network, which is not allowed. */
int handshake_check_privacy(const struct server_options *options, const struct address *leader,
                            struct failure *failure);

/* Fills in the parts of a hello that say who sends it, and in which version. */
void handshake_introduce(struct repl_hello *hello, const struct replication_options *options,
                         bool is_remote);

/* Only sends `hello` to `leader`, and waits for the welcome, on the caller's thread. */
int handshake_probe(struct handshake *handshake);

/* The caller has filled in the fields above `thread`. */
int handshake_start(struct handshake *handshake);

/* Waits for the thread, which takes a moment at most once it is done or cancelled. */
void handshake_join(struct handshake *handshake);
