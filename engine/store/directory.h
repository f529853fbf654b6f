/* The file layer over a real data directory, which it locks. The host adds `files.start`. */
#pragma once

#include "engine/store/files.h"
#include "shm/failure.h"

#define DIRECTORY_FILE_MODE 0600

struct directory {
    struct files files;
    int fd;
    int lock_fd;
};

/* With `create`, makes the directory and its parents if need be. -EBUSY if it is in use. */
int directory_open(struct directory *directory, const char *path, bool create,
                   struct failure *failure);
void directory_close(struct directory *directory);

/* For open(2), in FILES_WRITE mode. */
int directory_write_flags(void);
