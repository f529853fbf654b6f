/*
 * Runs read commands in this process, on attached shared memory or on loaded data. Unlike an
 * attached handle, it never falls back to asking the server.
 */
#pragma once

#include "net/client/attachment.h"

/* Set either `attachment` or `view`, and zero the buffers. */
struct local_reader {
    struct attachment *attachment;
    struct view *view;           /* of data that no longer changes; reads use its stored time */
    const struct tenant *tenant; /* optional: whose rights apply */
    struct buffer frame, values;
};

/*
 * Returns the reply, which may be a refusal and is valid until the next call; or null if the writer
 * overtook every attempt. It overwrites `args`.
 */
const hotshelf_value *local_reader_run(struct local_reader *reader, const struct command *command,
                                       hotshelf_value *args, size_t count);

void local_reader_free(struct local_reader *reader);
