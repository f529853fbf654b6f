/* Loads a time zone's rules from the system's tzdata. */
#pragma once

#include "engine/values/zones.h"

/* For struct zones. The name has ZONE_NAME_MAX bytes at most. */
struct zone *tzdata_load(struct bytes name);
