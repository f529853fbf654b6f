/*
 * What the validators share. Each structure claims the objects that it owns; at the end every live
 * object must have been claimed, once. The first fault found is kept.
 */
#pragma once

#include "shm/heap/heap.h"

struct audit {
    struct heap *heap;
    uint8_t *claimed; /* a bit for each possible reference */
    uint64_t objects;
    const char *fault;
};

/* Validates one record of a structure, and claims it with whatever it owns. */
typedef void audit_visitor(struct audit *audit, shm_ref record, void *context);

void audit_begin(struct audit *audit, struct heap *heap);

/* Returns null, or what is wrong. */
const char *audit_end(struct audit *audit);

/* Records `fault` unless `holds`. Returns whether all is well so far. */
bool audit_that(struct audit *audit, bool holds, const char *fault);

/* Returns a live object of `size` bytes or more; null after any fault. */
const void *audit_peek(struct audit *audit, shm_ref ref, size_t size);

/* The same, and takes ownership of it. */
const void *audit_claim(struct audit *audit, shm_ref ref, size_t size);
