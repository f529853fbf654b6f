/* The Redis servers that a copy reads: the one that is named or, in a cluster, every master. */
#pragma once

#include "net/io/address.h"
#include "net/protocol/link.h"

#include <glib.h>
#include <hiredis/hiredis.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

struct redis_node {
    struct address address;
    struct link link;
    redisReader *reader;
    char *claim; /* in a cluster: its id, epoch and slots, as it first gave them */
};

struct redis_source {
    struct address address;
    const char *user, *password; /* optional */
    int64_t database;
    SSL_CTX *tls_context; /* null for clear text */

    GPtrArray *nodes; /* of struct redis_node */
    bool is_cluster;
    int status; /* the exit status, after the first failure; nothing more is asked then */
    char *problem;
};

/* It fails unless the nodes hold every key between them. */
void redis_source_open(struct redis_source *source);
void redis_source_close(struct redis_source *source);

/* It fails if keys may have moved between the nodes since they were opened. */
void redis_source_confirm(struct redis_source *source);

/* Returns null after any failure. An error reply counts as one. */
redisReply *redis_source_ask(struct redis_source *source, struct redis_node *node,
                             const char *format, ...);

__attribute__((format(printf, 3, 4))) void redis_source_fail(struct redis_source *source,
                                                             int status, const char *format, ...);

/* Empty unless it is a string. */
static inline struct bytes redis_text(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING ? (struct bytes){reply->str, reply->len} : BYTES("");
}
