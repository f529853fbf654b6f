/* What a process outside the engine knows of its state: the layout's version, and the options. */
#pragma once

#include "shm/base/bytes.h"

/*
 * Raise this with any change to a struct in the segment or the rings, or to the rules of a read.
 * Attached libraries of another layout then ask the server instead of reading for themselves.
 */
#define STATE_LAYOUT 8

#define EVENTS_KEPT_DEFAULT 1000000
#define EVENTS_KEPT_MAX 1000000000

struct state_options {
    size_t memory_bytes;
    uint64_t events_kept; /* by each topic */
    bool manual_clock;
    bool is_growable;   /* `memory_bytes` may be raised later, which takes address space now */
    bool is_to_be_kept; /* through a planned restart: see segment_create() */
    bool uses_image; /* recovery may load the checkpoint's image: see engine/checkpoint/image.h */
};
