/*
 * What a process leaves for its successor: the same build of the program, which it is about to
 * execute. Structs therefore go as they are, but no pointer keeps its meaning.
 *
 * Each call writes its argument in the predecessor, and fills it in in the successor. So one
 * function serves both, and they cannot disagree about the order. A failure is remembered, and from
 * then on nothing is filled in.
 */
#pragma once

#include "shm/base/buffer.h"

#include <stdio.h>

struct handover {
    FILE *file;
    bool is_successor;
    int error; /* the first */
};

void handover_bytes(struct handover *handover, void *data, size_t size);

#define HANDOVER(handover, object) handover_bytes(handover, &(object), sizeof(object))

/* The contents from `offset` on. The successor's buffer starts empty, and gets just those. */
void handover_buffer(struct handover *handover, struct buffer *buffer, size_t offset);

/* It stays open through the exec. A negative one is only a number. */
void handover_fd(struct handover *handover, int *fd);

/* Keeps `error` if it is the first. Returns whether all is still well. */
static inline bool handover_check(struct handover *handover, int error)
{
    handover->error = handover->error ? handover->error : error;
    return !handover->error;
}
