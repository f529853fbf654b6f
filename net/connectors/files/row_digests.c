#include "net/connectors/files/row_digests.h"

#include "net/connectors/files/spool.h"

#include <errno.h>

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

static guint hash_digest(const void *digest)
{
    return (guint)((const struct row_digest *)digest)->key[0];
}

static gboolean have_same_key(const void *left, const void *right)
{
    const struct row_digest *a = left;
    const struct row_digest *b = right;
    return memcmp(a->key, b->key, sizeof a->key) == 0;
}

GHashTable *row_digests_new_set(GDestroyNotify free_digest)
{
    return g_hash_table_new_full(hash_digest, have_same_key, free_digest, NULL);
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
    g_autoptr(GHashTable) firsts = row_digests_new_set(NULL);
    for (struct row_digest *digest = all; digest < all + count; digest++) {
        const struct row_digest *first = g_hash_table_lookup(firsts, digest);
        if (!first)
            g_hash_table_add(firsts, digest);
        visit(digest, first ? first : digest, context);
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
