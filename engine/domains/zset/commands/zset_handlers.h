/* The sorted-set and key commands, with Redis 7.2's replies and errors, and what they share. */
#pragma once

#include "engine/command/command.h"
#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"

enum { KEY }; /* the first parameter of most */

#define ZSET_NAME(title) .name = (title), .type = PARAM_TEXT, .max = SHM_NAME_MAX
#define ZSET_INTEGER(title)                                                                        \
    .name = (title), .type = PARAM_INTEGER, .min = INT64_MIN, .max = INT64_MAX
#define ZSET_ANY(title) .name = (title), .type = PARAM_ANY
#define KEY_PARAM [KEY] = {ZSET_NAME("key"), .help = "The sorted set's name."}

/* The ends of a range, which range_bounds_read() parses. */
#define ZSET_START                                                                                 \
    ZSET_ANY("start"),                                                                             \
        .help = "The first rank, counting from 0. A negative one counts back from the end."
#define ZSET_STOP                                                                                  \
    ZSET_ANY("stop"), .help = "The last rank, which is included; -1 is the last of the set."
#define ZSET_MIN                                                                                   \
    ZSET_ANY("min"),                                                                               \
        .help = "The lowest score. A ( before it excludes it; -inf and +inf are allowed."
#define ZSET_MAX                                                                                   \
    ZSET_ANY("max"),                                                                               \
        .help = "The highest score. A ( before it excludes it; -inf and +inf are allowed."

#define ZSET_LEX(title, end)                                                                       \
    ZSET_ANY(title), .help = "The " end                                                            \
                             " name, after [ to include it or ( to exclude it. - is before all "   \
                             "names, and + after all."

/* The rest of a request, unparsed, for a handler that must find errors in Redis's order. */
#define ZSET_REST(usage)                                                                           \
    .name = "argument", .type = PARAM_LIST, .syntax = (usage), COLUMNS(zset_rest)
extern const struct param zset_rest[1];

#define ZSET_READ (COMMAND_READ | COMMAND_TIMED | COMMAND_REDIS)
#define ZSET_WRITE (COMMAND_WRITE | COMMAND_REDIS)

#define NOT_AN_INTEGER "value is not an integer or out of range"

enum key_write {
    WRITE_KEY,     /* it deletes or replaces the whole set, or changes its expiry */
    WRITE_MEMBERS, /* it changes members, or renames the set */
};

/*
 * A write calls this first for each key. It deletes a set that has expired. It makes the request
 * wait while a store uses the key or, for WRITE_MEMBERS, while the set has a tombstone.
 */
hotshelf_status key_prepare_write(struct call *call, struct bytes key, enum key_write kind);

/* The same with WRITE_MEMBERS for the request's first key, which it then opens. */
hotshelf_status key_open_for_write(struct call *call, struct zset *zset);

/* Refuses unless the request's first `count` items, which are unparsed, can be keys. */
hotshelf_status keys_check(struct call *call, size_t count);

void key_probe_request(struct probe *probe, struct view *view, const struct root *root);

extern const struct command zset_add, zset_incrby, zset_rem, zset_score_of, zset_mscore, zset_card,
    zset_rank, zset_revrank, zset_count, zset_range, zset_revrange, zset_rangebyscore,
    zset_revrangebyscore, zset_remrangebyrank, zset_remrangebyscore, zset_popmin, zset_popmax,
    zset_scan, zset_unionstore, zset_union, zset_inter, zset_interstore, zset_intercard, zset_diff,
    zset_diffstore, zset_rangestore, zset_randmember, zset_mpop, zset_bzpopmin, zset_bzpopmax,
    zset_bzmpop, zset_rangebylex, zset_revrangebylex, zset_lexcount, zset_remrangebylex;
extern const struct command key_del, key_unlink, key_exists, key_type, key_rename, key_expire,
    key_pexpire, key_expireat, key_pexpireat, key_persist, key_ttl, key_pttl, key_scan, key_dbsize,
    key_keys, key_expiretime, key_pexpiretime, key_flushdb, key_flushall;
