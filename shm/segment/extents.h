/*
 * Backs the segment with real memory, a 2 MiB extent at a time. On a virtual machine the host may
 * take milliseconds to supply one, so a thread keeps a few ready ahead of a region that is growing.
 * That thread touches only extents that the writer has not yet asked for.
 */
#pragma once

#include "shm/base/bytes.h"

#define SEGMENT_EXTENT (2 * MIB)

/*
 * The regions are the chunks, from the start, and the undo area. None is backed ahead of need past
 * `chunks_end`. Null without memory.
 */
struct extents *extents_create(int fd, uint8_t *base, size_t chunks_end, size_t undo_offset,
                               size_t undo_size);
void extents_destroy(struct extents *extents);

void extents_set_chunks_end(struct extents *extents, size_t chunks_end);

/* Once this returns 0, touching the extent cannot raise SIGBUS. Ask for a region's in order. */
int extents_back(struct extents *extents, size_t offset);
