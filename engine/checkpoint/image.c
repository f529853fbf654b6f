#include "engine/checkpoint/image.h"

#include "shm/heap/heap_transfer.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define IMAGE_MAGIC 0x4d495348 /* "HSIM" */

/* In every build, the first three fields keep their meaning. */
struct image_header {
    uint64_t checksum; /* XXH3-64 of the rest of the block */
    uint64_t magic;
    uint64_t build; /* a hash of the linker's build id */

    /* All else that loading depends on. */
    uint64_t checkpoint_checksum, events_kept, manual_clock;

    uint64_t contents_checksum; /* of each piece in turn, seeded with that of those before it */
    struct heap_summary heap;
};

_Static_assert(sizeof(struct image_header) <= FILES_ALIGNMENT, "the header is one block");

static uint64_t checksum_header(const struct image_header *header)
{
    return XXH3_64bits(&header->magic, FILES_ALIGNMENT - sizeof header->checksum);
}

/* The build */

static uint64_t hash_build_id(const char *notes, size_t size, size_t alignment)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID)
            return XXH3_64bits(notes + content, note->n_descsz);
        at = round_up(content + note->n_descsz, alignment);
    }
    return 0;
}

/* Ends the search at the program or library that this very function is in. */
static int visit_object(struct dl_phdr_info *object, size_t size, void *result)
{
    (void)size;
    bool is_ours = false;
    uint64_t build = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        is_ours |= part->p_type == PT_LOAD && (uintptr_t)visit_object - start < part->p_memsz;
        if (part->p_type == PT_NOTE && !build) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            build = hash_build_id((const char *)start, part->p_memsz, MAX(part->p_align, 4));
    }
    *(uint64_t *)result = is_ours ? build : 0;
    return is_ours;
}

/* Zero if the linker has given it no id. */
static uint64_t this_build(void)
{
    uint64_t build = 0;
    dl_iterate_phdr(visit_object, &build);
    return build;
}

/* The contents, in either direction */

struct transfer {
    struct heap *heap;
    struct files *files;
    int file;
    bool writes;
    uint64_t spare;  /* how much of the disk writing must leave */
    uint8_t *buffer; /* an extent's worth, aligned for the disk */
    uint64_t offset, checksum;
};

static int write_at(struct transfer *transfer, uint64_t offset, const void *data, size_t size)
{
    struct file_job job = {FILE_JOB_WRITE, .file = transfer->file, .data = {data, size}, offset};
    return files_room(transfer->files) < transfer->spare + size
               ? -ENOSPC
               : transfer->files->run(transfer->files, &job);
}

static int move_piece(struct transfer *transfer, uint8_t *piece, size_t size)
{
    struct files *files = transfer->files;
    int error = transfer->writes
                    ? write_at(transfer, transfer->offset, piece, size)
                    : files->read(files, transfer->file, transfer->offset, piece, size);
    if (!error)
        transfer->checksum = XXH3_64bits_withSeed(piece, size, transfer->checksum);
    transfer->offset += size;
    return error;
}

static int move_table(struct transfer *transfer, struct bytes table)
{
    int error = 0;
    for (size_t done = 0; done < table.size && !error; done += SEGMENT_EXTENT) {
        size_t size = MIN(table.size - done, SEGMENT_EXTENT);
        size_t span = round_up(size, FILES_ALIGNMENT);
        if (transfer->writes)
            memcpy(memset(transfer->buffer, 0, span), table.data + done, size);
        error = move_piece(transfer, transfer->buffer, span);
        if (!error && !transfer->writes)
            memcpy((char *)table.data + done, transfer->buffer, size);
    }
    return error;
}

/* The chunks go straight between the disk and the segment. The first has only its header. */
static int move_contents(struct transfer *transfer)
{
    const struct segment *segment = &transfer->heap->segment;
    struct bytes tables[SLABS_TABLES];
    slabs_tables(&transfer->heap->slabs, tables);
    int error = 0;
    transfer->offset = FILES_ALIGNMENT;
    for (size_t i = 0; i < SLABS_TABLES && !error; i++)
        error = move_table(transfer, tables[i]);
    size_t end = transfer->heap->slabs.chunks_backed * SHM_CHUNK;
    for (size_t extent = 0; extent < end && !error; extent += SEGMENT_EXTENT) {
        size_t start = MAX(extent, SHM_CHUNK);
        if (!(error = extents_back(segment->extents, extent)))
            error = move_piece(transfer, segment->base + start, extent + SEGMENT_EXTENT - start);
    }
    return error;
}

/* Writing */

static int write_draft(struct transfer *transfer, struct state *state, const struct recovery *from)
{
    struct heap_summary summary = heap_summarize(&state->heap);
    int error = move_contents(transfer);
    if (error)
        return error;
    struct image_header *header = memset(transfer->buffer, 0, FILES_ALIGNMENT);
    *header = (struct image_header){.magic = IMAGE_MAGIC,
                                    .build = this_build(),
                                    .checkpoint_checksum = from->checkpoint_checksum,
                                    .events_kept = state->events_kept,
                                    .manual_clock = state->root->manual_clock,
                                    .contents_checksum = transfer->checksum,
                                    .heap = summary};
    header->checksum = checksum_header(header);
    return write_at(transfer, 0, header, FILES_ALIGNMENT);
}

int image_write(struct state *state, struct files *files, const struct recovery *from,
                struct failure *failure)
{
    if (!this_build())
        return fail(failure, -ENOTSUP, "this program was linked without a build id");
    /* The log grows to the checkpoint's size before the next checkpoint removes the image. */
    struct transfer transfer = {&state->heap, files, .writes = true, from->checkpoint_size};
    if (files_room(files) < transfer.spare + state->heap.slabs.chunks_backed * SHM_CHUNK)
        return fail(failure, -ENOSPC, "it would leave the log too little of the disk");
    transfer.file = files->run(files, &(struct file_job){FILE_JOB_CREATE, IMAGE_DRAFT_NAME});
    if (transfer.file < 0)
        return fail_errno(failure, transfer.file, "cannot make " IMAGE_DRAFT_NAME);
    transfer.buffer = aligned_alloc(FILES_ALIGNMENT, SEGMENT_EXTENT);
    int error = transfer.buffer ? write_draft(&transfer, state, from) : -ENOMEM;
    free(transfer.buffer);
    files->close(files, transfer.file);
    if (!error)
        error =
            files->run(files, &(struct file_job){FILE_JOB_RENAME, IMAGE_DRAFT_NAME, IMAGE_NAME});
    return error ? fail_errno(failure, error, "cannot write " IMAGE_DRAFT_NAME) : 0;
}

/* Loading */

/* Null, or why the image is of no use. */
static const char *judge_header(const struct image_header *header, const struct state *state,
                                const struct recovery *from)
{
    if (header->magic != IMAGE_MAGIC || header->checksum != checksum_header(header))
        return "it is damaged";
    if (!header->build || header->build != this_build())
        return "another build of hotshelf made it";
    if (header->checkpoint_checksum != from->checkpoint_checksum)
        return "it is of another checkpoint";
    if (header->events_kept != state->events_kept ||
        header->manual_clock != state->root->manual_clock)
        return "it was made under another --events or --clock";
    return NULL;
}

static int read_image(struct transfer *transfer, struct state *state, const struct recovery *from,
                      struct failure *failure)
{
    struct files *files = transfer->files;
    const struct image_header *header = (const void *)transfer->buffer;
    int error = files->read(files, transfer->file, 0, transfer->buffer, FILES_ALIGNMENT);
    if (error)
        return fail_errno(failure, error, "it is cut short, or cannot be read");
    const char *fault = judge_header(header, state, from);
    if (fault)
        return fail(failure, -EBADMSG, "%s", fault);
    if (!heap_take_summary(&state->heap, &header->heap))
        return fail(failure, -ENOMEM, "it does not fit in --memory");
    uint64_t checksum = header->contents_checksum;
    if ((error = move_contents(transfer)))
        return fail_errno(failure, error, "it is cut short, or cannot be read");
    if (transfer->checksum != checksum)
        return fail(failure, -EBADMSG, "it is damaged");
    state->root = heap_peek(&state->heap, state->heap.segment.header->root);
    return 0;
}

int image_load(struct state *state, struct files *files, const struct recovery *from,
               struct failure *failure)
{
    struct transfer transfer = {&state->heap, files, files->open(files, IMAGE_NAME, FILES_TAIL)};
    if (transfer.file < 0)
        return fail_errno(failure, transfer.file, "it cannot be opened");
    transfer.buffer = aligned_alloc(FILES_ALIGNMENT, SEGMENT_EXTENT);
    int error = transfer.buffer ? read_image(&transfer, state, from, failure)
                                : fail_errno(failure, -ENOMEM, "it cannot be read");
    free(transfer.buffer);
    files->close(files, transfer.file);
    return error;
}
