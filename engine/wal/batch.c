#include "engine/wal/batch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FILE_PREFIX "log-"

static uint64_t checksum_header(const struct batch_header *header)
{
    return XXH3_64bits(header, offsetof(struct batch_header, header_checksum));
}

static uint64_t checksum_facts(const struct batch_header *previous, struct bytes facts)
{
    return XXH3_64bits_withSeed(facts.data, facts.size, previous->header_checksum);
}

static void close_header(struct batch_header *header)
{
    header->format = header->flags ? BATCH_FORMAT : 1;
    header->header_checksum = checksum_header(header);
}

void batch_seal(struct batch_header *header, const struct batch_header *previous, uint64_t epoch,
                uint32_t flags, struct bytes facts)
{
    *header = (struct batch_header){.magic = BATCH_MAGIC,
                                    .size = (uint32_t)facts.size,
                                    .flags = flags,
                                    .log_id = previous->log_id,
                                    .epoch = epoch,
                                    .number = previous->number + 1,
                                    .durable = previous->number,
                                    .facts_checksum = checksum_facts(previous, facts)};
    close_header(header);
}

void batch_mark_received(struct batch_header *header, uint64_t durable)
{
    header->flags |= BATCH_RECEIVED;
    header->durable = durable;
    close_header(header);
}

struct batch_header batch_original(const struct batch_header *stored)
{
    struct batch_header header = *stored;
    if (header.flags & BATCH_RECEIVED) {
        header.flags &= ~(uint32_t)BATCH_RECEIVED;
        header.durable = header.number - 1;
        close_header(&header);
    }
    return header;
}

uint64_t batch_doubt_after(uint64_t doubtful, const struct batch_header *previous,
                           const struct batch_header *stored)
{
    if ((stored->flags & (BATCH_FOR_REPLICA | BATCH_RECEIVED)) != BATCH_FOR_REPLICA)
        return 0;
    if (stored->size > 0)
        return stored->number;
    return stored->epoch == previous->epoch ? 0 : doubtful;
}

bool batch_header_intact(const struct batch_header *header)
{
    return header->magic == BATCH_MAGIC && header->header_checksum == checksum_header(header);
}

bool batch_facts_intact(const struct batch_header *header, const struct batch_header *previous,
                        struct bytes facts)
{
    return header->facts_checksum == checksum_facts(previous, facts);
}

struct file_name batch_file_name(uint32_t number)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, FILE_PREFIX "%08" PRIu32, number);
    return name;
}

uint32_t batch_file_number(const char *name)
{
    if (strncmp(name, FILE_PREFIX, strlen(FILE_PREFIX)) != 0)
        return 0;
    uint32_t number = (uint32_t)strtoul(name + strlen(FILE_PREFIX), NULL, 10);
    return strcmp(name, batch_file_name(number).text) == 0 ? number : 0;
}
