/* What the commands that store a combination of sets share. Each has COMMAND_SAVEPOINT. */
#pragma once

#include "engine/domains/zset/commands/rank_range.h"
#include "engine/domains/zset/model/combination.h"

#define DESTINATION_PARAM                                                                          \
    [KEY] = {ZSET_NAME("destination"),                                                             \
             .help = "The key to store the result in. Any set there is replaced."}

/* Takes the combination over. A small one is stored at once, and a large one gets a future. */
hotshelf_status combine_store(struct call *call, struct combination *combination);

/* For each later run of a request that has a future. */
hotshelf_status combine_await_store(struct call *call);
