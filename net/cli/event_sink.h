/*
 * Where `hotshelf events` delivers a batch: to a command, or to standard output. A batch counts as
 * handled once the command has exited 0, or the output file has been synced.
 */
#pragma once

#include "hotshelf.h"

#include <stdbool.h>

struct event_sink {
    const char *command; /* run by sh, with each batch as its input; null for standard output */
    bool must_confirm;   /* that each batch was handled, since it will be acknowledged */
};

/* The path of the regular file that standard output is, for g_free(); or null. */
char *event_sink_output_path(void);

/* Each prints what went wrong, and returns an exit status. */
int event_sink_prepare(const struct event_sink *sink);
int event_sink_deliver(const struct event_sink *sink, hotshelf_items events);
