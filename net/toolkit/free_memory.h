/* How much more memory this process could take without any being taken from others. */
#pragma once

#include <stdint.h>

/* The least that the machine and each enclosing cgroup (version 2) have. */
uint64_t free_memory_bytes(void);
