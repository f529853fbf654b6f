/* The last check of a run, once faults and traffic have ended. */
#pragma once

#include <stdint.h>

/* Fails the run unless, by then, one node leads and all have its log. Then reads every write. */
void audit_cluster(int64_t until_us);
