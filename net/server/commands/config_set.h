/* The settings that can be changed while the server runs. */
#pragma once

#include "engine/command/command.h"

#define MEMORY_SETTING "maxmemory"

/* CONFIG SET, whose words after the first are pairs of a name and a value. It sets all or none. */
hotshelf_status config_set(struct call *call);
