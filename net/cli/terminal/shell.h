/* `hotshelf call` at a terminal. */
#pragma once

#include "hotshelf.h"

/* Runs until the user leaves, and returns the exit status. */
int shell_run(hotshelf *handle);

/* For a line that could not be sent: makes sure that no EXEC applies the others without it. */
void shell_spoil_transaction(hotshelf *handle);
