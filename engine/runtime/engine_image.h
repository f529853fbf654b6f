/*
 * The host has a checkpoint's image made, by restore_to_image() in another process. The engine says
 * when it may, and removes the files again. See engine/checkpoint/image.h.
 */
#pragma once

#include "engine/runtime/engine.h"

/* Whether there is a checkpoint of `least_size` or more, and nobody has tried to make its image. */
bool engine_wants_image(const struct engine *engine, uint64_t least_size);

/* No checkpoint begins between these two. The maker must have ended by the second. */
void engine_begin_image(struct engine *engine);
void engine_end_image(struct engine *engine, bool is_made);

/* Between them: whether the maker is in the way, and is to be stopped. */
bool engine_image_is_unwanted(const struct engine *engine);

bool engine_has_image(const struct engine *engine);

/* Why recovery found an image and did not use it; or null. */
const char *engine_image_failure(const struct engine *engine);
