/*
 * A small record that the writer replaces now and then, and that any process can read whole.
 *
 * There are two pages. The writer fills the one that is not on show and then turns to it, so a
 * writer that stops half-way holds up no reader.
 */
#pragma once

#include "shm/segment/layout.h"

/* `size` is a multiple of 8, up to SHM_BULLETIN_SIZE. */
void bulletin_post(struct shm_bulletin *bulletin, const void *record, size_t size);

/* Gives zeros if nothing has been posted. */
void bulletin_read(const struct shm_bulletin *bulletin, void *record, size_t size);
