/* Keeps many commands in flight on a handle, and passes each reply to a callback. */
#pragma once

#include "hotshelf.h"

#define PIPELINE_DEPTH 4096

struct pipeline {
    hotshelf *handle;
    /* Gets each reply or refusal, with its command's tag. Returns zero, or a status to stop. */
    int (*take)(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t tag);

    /* The first status or negative errno that stopped it, with that command's tag and message. */
    int result;
    uint64_t failed_tag;
    char message[1024];

    uint64_t sent, received;
    uint64_t tags[PIPELINE_DEPTH];
};

/* These return false once it has stopped. Commands already in flight may still take effect. */
bool pipeline_send(struct pipeline *pipeline, const char *command, const hotshelf_value *args,
                   size_t count, uint64_t tag);
bool pipeline_drain(struct pipeline *pipeline);

/* A `take` that stops at any refusal, including one inside an EXEC's reply. */
int pipeline_refusal(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t tag);
