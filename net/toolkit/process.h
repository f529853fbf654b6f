/* Settings of the whole process: its limit of descriptors, and its signals. */
#pragma once

#include <signal.h>

/* Raises it to the hard limit. */
void cli_raise_descriptor_limit(void);

/* Returns a flag that the next SIGINT or SIGTERM sets. A second such signal ends the process. */
const volatile sig_atomic_t *cli_catch_stop(void);
