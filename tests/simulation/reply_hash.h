/* A hash of the replies to a fixed list of reads, as of the state's own time. */
#pragma once

#include "support/lines.h"

#define REPLY_HASH_READS_MAX 64

struct reply_hasher {
    struct line reads[REPLY_HASH_READS_MAX];
    struct answer answer;
};

void reply_hasher_init(struct reply_hasher *reply_hasher, const struct command_table *table);
void reply_hasher_free(struct reply_hasher *reply_hasher);

uint64_t reply_hash_of(struct reply_hasher *reply_hasher, struct view view);
