/* The server as a thread of its host's process. */
#pragma once

#include "hotshelf.h"
#include "shm/base/failure.h"

struct embedded;

/* Returns once the data is recovered and the server can be attached to. `dir` must outlive it. */
int embedded_start(struct embedded **result, const char *dir, const hotshelf_options *options,
                   struct failure *failure);

/* Why the server has stopped by itself, or null if it has not. */
const char *embedded_failure(const struct embedded *embedded);

/* Lets accepted writes finish, and joins the thread. */
void embedded_stop(struct embedded *embedded);
