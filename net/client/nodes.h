/* The nodes of a cluster, as a client knows them, and its search for the one that leads. */
#pragma once

#include "hotshelf.h"
#include "net/io/address.h"
#include "net/protocol/link.h"

#define NODES_MAX 32

struct nodes {
    SSL_CTX *tls_context;               /* the handle's, or null */
    struct address each[NODES_MAX + 1]; /* with a place for a leader that was not listed */
    size_t listed, count;
    size_t leader;           /* the last that was found */
    uint64_t history, epoch; /* that one's; a leader of an earlier epoch is never used again */
    bool has_moved;          /* it has refused a command as a follower would */
    bool is_impatient;       /* a search that finds no leader is not repeated */
    bool looks_for_shards;   /* a search ends at the first node of a sharded cluster */
    bool has_found_shards;
};

/* Replaces the list. What is known of the leader's epoch stays. */
int nodes_parse(struct nodes *nodes, const char *list, struct failure *failure);

/* Whether it is one of the nodes, but not the one that was last linked to. */
bool nodes_have_other(const struct nodes *nodes, const struct address *node);

/* Reads the refusal "MOVED slot host:port". False if it is none. */
bool nodes_read_moved(const char *refusal, uint16_t *slot, struct address *node);

/*
 * Links to the leader and logs in. While some node answers and none leads, it waits, up to the
 * link's timeout. Returns as link_log_in() does.
 */
int nodes_link(struct nodes *nodes, struct link *link, const hotshelf_options *options,
               struct failure *failure);

/* Whether another node leads in a later epoch than the one that was last linked to. */
bool nodes_have_new_leader(struct nodes *nodes, const hotshelf_options *options);
