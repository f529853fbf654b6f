/* One thread's connections to its own server, and to the leaders of the shards. */
#pragma once

#include "net/node/node.h"
#include "net/protocol/link.h"
#include "net/routing/shard_mailbox.h"

#define PEERS_SELF SHARDS_MAX /* in place of a shard's number */
#define PEERS_NOT_SENT (-ENOTCONN)

struct peers {
    const struct node_options *options;
    struct peer_link {
        struct link link;
        struct address address; /* its port is zero on the local socket */
        struct peers *peers;
    } each[SHARDS_MAX + 1];
    struct buffer request; /* the caller begins a frame here, and adds its values */
    struct buffer frame;   /* the last reply */
    struct buffer values;
    struct failure failure;
};

void peers_init(struct peers *peers, const struct node_options *options);
void peers_destroy(struct peers *peers);

/* Begins a request. The others add its arguments. */
void peers_begin(struct peers *peers, uint16_t opcode);
void peers_add_text(struct peers *peers, struct bytes text);
void peers_add_number(struct peers *peers, int64_t number);

/*
 * Sends the request, and gives the reply, which lasts until the next call. Returns 0, the status of
 * a refusal, or a negative errno; after any of those but PEERS_NOT_SENT, the request may have run.
 */
int peers_call(struct peers *peers, int64_t shard, int timeout_ms, const hotshelf_value **reply);

/* The same, on the very connection on which the last call to that shard has just succeeded. */
int peers_call_on(struct peers *peers, int64_t shard, int timeout_ms, const hotshelf_value **reply);
