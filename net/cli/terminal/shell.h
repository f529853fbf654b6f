/* The interactive shell, which `hotshelf call` is at a terminal. */
#pragma once

#include "hotshelf.h"

/* Runs until the user leaves, and returns the exit status. */
int shell_run(hotshelf *handle);

/* After a line that could not be parsed: makes an open MULTI fail, so EXEC applies no part. */
void shell_spoil_transaction(hotshelf *handle);
