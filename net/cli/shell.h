/* `hotshelf call` at a terminal. */
#pragma once

#include "hotshelf.h"

/* Runs until the user leaves, and returns the exit status. */
int shell_run(hotshelf *handle);
