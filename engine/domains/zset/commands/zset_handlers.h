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
#define KEY_PARAM [KEY] = {ZSET_NAME("key")}

/* The rest of a request, for a handler that must find its faults in the order that Redis does. */
#define ZSET_REST(usage)                                                                           \
    .name = "argument", .type = PARAM_LIST, .syntax = (usage), COLUMNS(zset_rest)
extern const struct param zset_rest[1];

#define ZSET_READ (COMMAND_READ | COMMAND_TIMED | COMMAND_REDIS)
#define ZSET_WRITE (COMMAND_WRITE | COMMAND_REDIS)

#define NOT_AN_INTEGER "value is not an integer or out of range"

/*
 * A write does this first for each key. It asks to wait while a union is using the key or, unless
 * the set is only to be replaced, while it has a hole. It deletes a set that has expired.
 */
hotshelf_status key_claim(struct call *call, struct bytes key, bool to_replace);

/* The same for the request's first key, which it then opens. */
hotshelf_status key_claim_and_open(struct call *call, struct zset *zset);

void key_prefetch(struct probe *probe, struct view *view, const struct root *root);

extern const struct command zset_add, zset_incrby, zset_rem, zset_score_of, zset_mscore, zset_card,
    zset_rank, zset_revrank, zset_count, zset_range, zset_revrange, zset_rangebyscore,
    zset_revrangebyscore, zset_remrangebyrank, zset_remrangebyscore, zset_popmin, zset_popmax,
    zset_scan, zset_unionstore;
extern const struct command key_del, key_unlink, key_exists, key_type, key_rename, key_expire,
    key_pexpire, key_expireat, key_pexpireat, key_persist, key_ttl, key_pttl, key_scan, key_dbsize;
