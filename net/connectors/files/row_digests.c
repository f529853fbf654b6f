#include "net/connectors/files/row_digests.h"

#include "net/connectors/files/spool.h"

#include <errno.h>
#include <stdlib.h>

#define TEXT_PER_FILE (8 * MIB)

void row_digests_add(struct row_digests *digests, size_t text_size, const struct row_digest *digest)
{
    if (digests->count == 0)
        digests->count = MIN(text_size / TEXT_PER_FILE + 1, ROW_DIGESTS_FILES_MAX);
    FILE **file = &digests->files[digest->key[1] % digests->count];
    if (!digests->error && ((!*file && !(*file = spool_temporary_file())) ||
                            fwrite(digest, sizeof *digest, 1, *file) != 1))
        digests->error = errno;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_digests(const void *left, const void *right)
{
    const struct row_digest *a = left;
    const struct row_digest *b = right;
    return a->key[0] != b->key[0]   ? compare_numbers(a->key[0], b->key[0])
           : a->key[1] != b->key[1] ? compare_numbers(a->key[1], b->key[1])
                                    : compare_numbers(a->line, b->line);
}

static int drain_file(FILE *file, row_digest_visitor *visit, void *context)
{
    off_t size = ftello(file);
    if (size < 0 || fseeko(file, 0, SEEK_SET) != 0)
        return errno;
    size_t count = (size_t)size / sizeof(struct row_digest);
    g_autofree struct row_digest *all = g_new(struct row_digest, count);
    if (fread(all, sizeof *all, count, file) != count)
        return ferror(file) ? errno : EIO;
    qsort(all, count, sizeof *all, compare_digests);
    for (size_t i = 0, first = 0; i < count; i++) {
        if (memcmp(all[i].key, all[first].key, sizeof all->key) != 0)
            first = i;
        visit(&all[i], &all[first], context);
    }
    return 0;
}

int row_digests_drain(struct row_digests *digests, row_digest_visitor *visit, void *context)
{
    int error = digests->error;
    for (size_t i = 0; i < digests->count && !error; i++)
        error = digests->files[i] ? drain_file(digests->files[i], visit, context) : 0;
    row_digests_free(digests);
    return error;
}

void row_digests_free(struct row_digests *digests)
{
    for (size_t i = 0; i < digests->count; i++)
        if (digests->files[i])
            fclose(digests->files[i]);
    *digests = (struct row_digests){0};
}
