/* What the connector reads from the server, which in a cluster is the chosen shard. */
#pragma once

#include "net/connectors/sql/mirror.h"

#define SCAN_COUNT 5000

/* As MIRROR.INFO replies it. */
struct server_info {
    int64_t position, time_ms, cursors, board_dropped;
    int64_t last_grant, last_ticket, last_event;
};

/* These fail if a lone server has become a shard. */
bool server_take_info(struct mirror *mirror, const hotshelf_value *reply, struct server_info *info);
bool server_read_info(struct mirror *mirror, struct server_info *info);

/* In a pass of shards_cover(): whether the key is wanted, and no reply has shown it to have left.
 */
bool server_covers(const struct mirror *mirror, const hotshelf_value *key);

/* Calls a command of one key. If the slot has moved, `*reply` is null, which is no failure. */
bool server_ask_of_key(struct mirror *mirror, const char *command, hotshelf_value key,
                       const hotshelf_value **reply);

/* A handle to a list of nodes then begins to route by itself, and refuses what is for one node. */
bool server_has_become_shard(const struct mirror *mirror);

/* Takes what the client library has returned. A refusal that will not pass needs a person. */
bool server_check(struct mirror *mirror, int result);

#define SERVER_CALL(mirror, reply, command, ...)                                                   \
    server_check(mirror,                                                                           \
                 hotshelf_call((mirror)->server, command, DATABASE_VALUES(__VA_ARGS__), reply))

/*
 * A read of many pages. A cursor holds only on the node that gave it, and the client library
 * changes nodes unasked, so each later page is checked to have come from the same.
 */
struct paging {
    const char *command;
    hotshelf_value args[8];
    size_t count, cursor_at;
    /* Takes a page, and gives its cursor, which is zero for the last. It must not call the server.
     */
    bool (*take)(struct paging *paging, const hotshelf_value *page, int64_t *cursor);
    bool (*after_page)(struct paging *paging); /* optional. This may */
    struct mirror *mirror;
    row_taker *take_row;
    void *context;
    bool is_gone; /* the reply was NOT_FOUND or MOVED, which is no failure */
    const struct table *table;
    int64_t position; /* of the latest page of a MIRROR.SCAN */
};

bool server_page(struct paging *paging);

/* Readies a MIRROR.SCAN of a table, whose rows go to `take_row`. */
struct paging server_scan(struct mirror *mirror, enum mirror_table table, row_taker *take,
                          void *context);

/* The rows of up to a thousand names, which are of one instant. */
bool server_read_rows(struct paging *scan, const hotshelf_value *names, size_t count);

/* Checks that a row from the server is of the form that this release knows. */
bool server_check_row(struct mirror *mirror, const struct table *table, const hotshelf_value *row);

/* Whether it has no kind, coupon, block, board or sorted set. */
bool server_is_blank(struct mirror *mirror, bool *is_blank);

/* Whether it has the mirror's consumer, and can give the changes that come after the mirror's. */
bool server_knows_mirror(struct mirror *mirror, bool *is_known);

struct registration {
    bool exists;
    /* On a shard, if the mirror has acknowledged nothing since. Otherwise these are zero. */
    int64_t begun_id; /* of its notice */
    bool had_slots;   /* the shard was serving some already */
};

bool server_find_registration(struct mirror *mirror, struct registration *registration);
