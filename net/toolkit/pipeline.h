/* Keeps many commands in flight on a handle, and sees to each reply. */
#pragma once

#include "hotshelf.h"

#define PIPELINE_DEPTH 1024

struct pipeline {
    hotshelf *handle;
    /* Takes each reply, a refusal too, with its command's tag. Returns zero or a status to stop. */
    int (*take)(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t tag);

    /* The first status that stopped it, or the negative errno of a failure; and whose that was. */
    int result;
    uint64_t failed_tag;
    char message[1024];

    uint64_t sent, received;
    uint64_t tags[PIPELINE_DEPTH];
};

/* Each is false once it has stopped. Those in flight by then may still take effect. */
bool pipeline_send(struct pipeline *pipeline, const char *command, const hotshelf_value *args,
                   size_t count, uint64_t tag);
bool pipeline_drain(struct pipeline *pipeline);

/* The status of a refusal, in the reply or among those of an EXEC; else zero. */
int pipeline_refusal(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t tag);
