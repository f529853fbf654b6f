/*
 * An array of references that grows and shrinks at its end without ever being copied whole: a radix
 * tree of pages. A single element is its own root, so that a tiny array costs nothing.
 */
#pragma once

#include "shm/heap/audit.h"
#include "shm/heap/defrag_walk.h"

struct array {
    shm_ref root;
    uint32_t length;
};

shm_ref array_get(struct view *view, const struct array *array, uint32_t position);

/* Where an element lies. Without a page, `slot` is the element itself. */
struct array_place {
    shm_ref page;
    uint32_t slot;
};

/* array_get() in two parts, so that the second can be made for many elements in a tight loop. */
struct array_place array_place_of(struct view *view, const struct array *array, uint32_t position);
shm_ref array_get_at(struct view *view, struct array_place place);

/* These take an array that lies in an object already opened for writing. */
void array_set(struct heap *heap, struct array *array, uint32_t position, shm_ref value);
void array_push(struct heap *heap, struct array *array, shm_ref value);
void array_pop(struct heap *heap, struct array *array);

/* Offers the pages on the way to an element, and returns where that lies. */
const shm_ref *array_defrag(struct defrag_walk *walk, const struct array *array, uint32_t position);

/* Claims the pages, not the elements. */
void array_check(struct audit *audit, const struct array *array);
