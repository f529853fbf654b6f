/*
 * A small record that the writer replaces now and then, and that any process can read whole.
 *
 * There are two pages. The writer fills the one that is not on show and then turns to it, so a
 * writer that stops half-way holds up no reader.
 */
#pragma once

#include "shm/segment/layout.h"

/* `size` is a multiple of 8, up to SHM_STATS_PAGE_SIZE. */
void stats_page_post(struct shm_stats_page *stats_page, const void *record, size_t size);

/* Gives zeros if nothing has been posted. */
void stats_page_read(const struct shm_stats_page *stats_page, void *record, size_t size);
