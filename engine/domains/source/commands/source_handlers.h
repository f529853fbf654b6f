/* What the handlers of this domain share. */
#pragma once

#include "engine/core/writer.h"
#include "engine/domains/source/commands/source_commands.h"
#include "engine/domains/source/model/letter.h"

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

/* Refuses unless the request's partition is at its `from`. */
hotshelf_status source_expect_offset(struct call *call);

/* Moves the request's partition, and first makes it and its source if they are new. */
hotshelf_status source_move_offset(struct call *call, int64_t offset);
