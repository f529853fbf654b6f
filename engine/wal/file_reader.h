/* One file at a time of a data directory that is being read back. Failures name file and offset. */
#pragma once

#include "engine/wal/batch.h"
#include "shm/base/buffer.h"
#include "shm/base/failure.h"

struct reader {
    struct files *files;
    struct failure *failure;
    struct file_name name;
    int file; /* negative if none is open */
    uint64_t size;
    struct buffer bytes;
};

/* A missing file reads as empty, and leaves `file` negative. */
int reader_open(struct reader *reader, const char *name);

/* The same, for a file that was opened before, with the result of that. */
int reader_adopt(struct reader *reader, const char *name, int file);

void reader_close(struct reader *reader);

/* Into `bytes`. */
int reader_read(struct reader *reader, uint64_t offset, size_t size);

int reader_refuse(struct reader *reader, int error, uint64_t offset, const char *problem);
