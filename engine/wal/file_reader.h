/* One file at a time of a data directory that is being read back. Failures name file and offset. */
#pragma once

#include "engine/wal/batch.h"
#include "shm/base/buffer.h"
#include "shm/base/failure.h"

struct file_reader {
    struct files *files;
    struct failure *failure;
    struct file_name name;
    int file; /* negative if none is open */
    uint64_t size;
    struct buffer bytes;
};

/* A missing file reads as empty, and leaves `file` negative. */
int file_reader_open(struct file_reader *reader, const char *name);

/* The same, for a file that was opened before, with the result of that. */
int file_reader_adopt(struct file_reader *reader, const char *name, int file);

void file_reader_close(struct file_reader *reader);

/* Into `bytes`. */
int file_reader_read(struct file_reader *reader, uint64_t offset, size_t size);

int file_reader_refuse(struct file_reader *reader, int error, uint64_t offset, const char *problem);
