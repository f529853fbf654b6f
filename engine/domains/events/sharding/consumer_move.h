/*
 * A move's target takes on the source's consumers, so that it keeps the moved keys' events for
 * those that have never read it, such as one that is stopped while a shard is added.
 */
#pragma once

#include "engine/sharding/sharded_form.h"

extern const struct sharded_form events_sharded_form;
