/* What the handlers of this domain share. */
#pragma once

#include "engine/core/writer.h"
#include "engine/domains/source/commands/source_commands.h"
#include "engine/domains/source/model/letter.h"
#include "engine/domains/source/model/slot_offsets.h"

enum { SOURCE, PARTITION, FROM };

#define SOURCE_PARAM [SOURCE] = {.name = "source", .type = PARAM_NAME, .help = "The source's name."}
#define PARTITION_PARAM                                                                            \
    [PARTITION] = {.name = "partition",                                                            \
                   .type = PARAM_NAME,                                                             \
                   .help = "A name for one ordered run of messages, such as orders/3."}
#define OFFSET_PARAM(title) .name = (title), .type = PARAM_INTEGER, .max = OFFSET_MAX
#define FROM_PARAM                                                                                 \
    [FROM] = {OFFSET_PARAM("from"),                                                                \
              .help = "The partition's offset now, which is 0 if it is new. Any other is a "       \
                      "CONFLICT."}

/* The request's source, in any view. Null if there is none. */
const struct source *source_fetch(struct call *call, struct source *copy);
hotshelf_status source_refuse_unknown(struct call *call);

#define SLOT_PARAM(title) .name = (title), .type = PARAM_INTEGER, .max = CATALOG_SLOT
#define SLOTS_PARAMS(at)                                                                           \
    [at] = {.keyword = "SLOTS",                                                                    \
            SLOT_PARAM("first"),                                                                   \
            .help = "On a shard, the slots whose offset moves: see SOURCE.RANGES.",                \
            .if_omitted = "the server is no shard"},                                               \
    [(at) + 1] = {SLOT_PARAM("last"), .follows = true, .help = "The last of those slots."}

#define EVERY_SLOT ((struct slot_range){0, CATALOG_SLOT})

/* The request's SLOTS, which is the parameter `at`. A lone node has every slot. */
struct slot_range source_slots(const struct call *call, size_t at);

/*
 * Moves the request's partition from its `from` to that offset, in its SLOTS. It first makes the
 * partition and its source, if they are new.
 */
hotshelf_status source_advance(struct call *call, size_t slots_at, int64_t offset);

/* Sets the request's partition in every slot that is here. */
hotshelf_status source_set_offset(struct call *call, int64_t offset);
