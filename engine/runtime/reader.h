/*
 * Reads on another thread of the engine's host. A reader takes no lock and sees the published
 * state, as an attached process does. The engine must stay open while a group of reads runs.
 */
#pragma once

#include "engine/runtime/engine.h"

struct engine_reader;

/* Null without memory. Free it with free(). */
struct engine_reader *engine_reader_create(void);

/* Events may have to come from the writer's files. An administrator's reads are rare and long. */
static inline bool engine_reader_can_run(const struct command *command)
{
    return (command->flags & (COMMAND_READ | COMMAND_TOPIC | COMMAND_ADMIN | COMMAND_CONNECTION)) ==
           COMMAND_READ;
}

/* Takes a view for up to ENGINE_PROBES_MAX reads, and makes their lookups. Read the clock first. */
void engine_reader_begin(struct engine_reader *reader, const struct segment *segment,
                         int64_t clock_ms, struct request *const *requests, size_t count);

/* Runs one of them. False, with no reply, if the writer keeps overtaking it, or it is too large or
 * for another shard. */
bool engine_reader_run(struct engine_reader *reader, struct request *request, struct reply *reply,
                       hotshelf_status *status);

/* What a reader has counted must be taken from it before the next group, once it is full. */
bool engine_reader_has_counts(const struct engine_reader *reader);
bool engine_reader_is_full(const struct engine_reader *reader);
void engine_reader_take_counts(struct engine_reader *reader, struct buffer *out);
