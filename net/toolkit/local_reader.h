/* Reads that run in this process or not at all: a server never hears of them. */
#pragma once

#include "net/client/attachment.h"

/* Set one of the first two, and zero the buffers. */
struct reading {
    struct attachment *attachment;
    struct view *view;           /* of a state that nobody writes to; it is read at its own time */
    const struct tenant *tenant; /* optional: whose rights apply */
    struct buffer frame, values;
};

/*
 * Returns the reply, which may be a refusal and lasts until the next; or null if the writer lapped
 * every try. `args` are spoiled.
 */
const hotshelf_value *reading_run(struct reading *reading, const struct command *command,
                                  hotshelf_value *args, size_t count);

/* For a reply that the caller makes itself. */
struct reply reading_begin(struct reading *reading);
const hotshelf_value *reading_end(struct reading *reading);

void reading_free(struct reading *reading);
