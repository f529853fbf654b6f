/* All that passes between a shard's server and the threads that talk to etcd and to other shards.
 */
#pragma once

#include "engine/core/shard_state.h"
#include "net/routing/errand.h"
#include "shm/base/failure.h"

#include <openssl/types.h>
#include <pthread.h>

/* The server's latest state. */
struct shard_status {
    bool leads, has_joined;
    bool has_data; /* until it has joined */
    uint64_t log_id;
    uint64_t node; /* these three are for a remote follower to announce */
    uint16_t port;
    bool is_fresh;
    struct shard_state state;
    struct slot_set slots;
};

#define SHARD_TROUBLES 4 /* the map's, and one for each courier */

struct shard_mailbox {
    const char *name; /* the shard's */
    int server_fd;    /* an eventfd, for a new map, a new trouble or a finished errand */
    bool is_remote;   /* it has been started with --remote, so the map is its region's */
    atomic_bool is_closed;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct shard_status status;
    SSL_CTX *tls_context;  /* for connecting to other nodes; null without a certificate */
    struct shard_map *map; /* null until etcd has answered */
    bool wants_map;        /* somebody waits for a newer one */
    struct failure troubles[SHARD_TROUBLES];
    GQueue errands, emergencies;
};

int shard_mailbox_init(struct shard_mailbox *mailbox, const char *name, struct failure *failure);

/* Ends every wait, now and later. */
void shard_mailbox_close(struct shard_mailbox *mailbox);
void shard_mailbox_destroy(struct shard_mailbox *mailbox);

/* Each takes the lock. Those that give a map, a context or an errand pass a reference with it. */

void shard_mailbox_post_status(struct shard_mailbox *mailbox, const struct shard_status *status);
struct shard_status shard_mailbox_status(struct shard_mailbox *mailbox);

void shard_mailbox_post_context(struct shard_mailbox *mailbox, SSL_CTX *context);
SSL_CTX *shard_mailbox_context(struct shard_mailbox *mailbox);

void shard_mailbox_post_map(struct shard_mailbox *mailbox, struct shard_map *map);
struct shard_map *shard_mailbox_map(struct shard_mailbox *mailbox);
void shard_mailbox_want_map(struct shard_mailbox *mailbox);

/* The text is empty once it has passed. The second gives the first of those that last. */
void shard_mailbox_post_trouble(struct shard_mailbox *mailbox, size_t source, const char *text);
struct failure shard_mailbox_trouble(struct shard_mailbox *mailbox);
bool shard_mailbox_has_trouble(struct shard_mailbox *mailbox, size_t source);

void shard_mailbox_post_errand(struct shard_mailbox *mailbox, struct errand *errand);
void shard_mailbox_finish_errand(struct shard_mailbox *mailbox, struct errand *errand);

/* These wait, and give null or false if the mailbox has been closed. */

struct errand *shard_mailbox_take_errand(struct shard_mailbox *mailbox, bool is_emergency);
bool shard_mailbox_await_lead(struct shard_mailbox *mailbox);
bool shard_mailbox_sleep(struct shard_mailbox *mailbox, int64_t ms);

/* Also ends when a newer map is wanted. */
bool shard_mailbox_await_wish(struct shard_mailbox *mailbox, int64_t most_ms);
