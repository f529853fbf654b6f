/* What is done to the cluster. Faults overlap, and each ends by itself. */
#pragma once

#include <stdint.h>

/* Returns when the last of them has ended. */
void faults_inflict(uint32_t count);
