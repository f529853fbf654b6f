/* The patterns of MATCH, as Redis reads them. fnmatch() differs, and stops at a zero byte. */
#pragma once

#include "shm/base/bytes.h"

/*
 * `*`, `?`, `[set]`, `[^set]`, `[a-z]` and `\`. Counts up `work` by the pattern's bytes looked at.
 */
bool glob_matches(struct bytes pattern, struct bytes text, size_t *work);
