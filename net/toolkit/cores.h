/* How many processors this process can really keep busy. */
#pragma once

#include <stdint.h>

/* Those that it may run on, or fewer if its control group has a quota. At least 1. */
uint32_t cores_usable(void);
