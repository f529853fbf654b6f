/* What every target shares. A property that fails is an INVARIANT, whose abort libFuzzer reports.
 */
#pragma once

#include "shm/base/bytes.h"
#include "shm/base/failure.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes a number of up to 8 bytes off the input, which reads as zeros past its end. */
static inline uint64_t fuzz_take(struct bytes *input, size_t size)
{
    uint64_t number = 0;
    size = MIN(size, input->size);
    bytes_copy(&number, (struct bytes){input->data, size});
    *input = (struct bytes){input->data + size, input->size - size};
    return number;
}

/* For choices that must look random, and yet be the same whenever this input runs. */
static inline uint32_t fuzz_hash(struct bytes input)
{
    uint64_t hash = input.size;
    while (input.size > 0)
        hash = (hash ^ (hash >> 29) ^ fuzz_take(&input, 8)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(hash >> 32);
}

/* A copy with nothing after it, so that ASan sees a read past its end. The caller frees it. */
static inline char *fuzz_copy(struct bytes bytes)
{
    char *copy = malloc(MAX(bytes.size, 1));
    INVARIANT(copy);
    bytes_copy(copy, bytes);
    return copy;
}
