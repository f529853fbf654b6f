#include "net/tls/tls_share.h"

#include <errno.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The texts follow it. */
struct share_head {
    uint64_t hash; /* of those */
    uint32_t auth, sizes[TLS_FILES];
};

static uint64_t hash_of(const struct tls_files *files)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < TLS_FILES; i++)
        hash =
            XXH3_64bits_withSeed(buffer_from(&files->texts[i], 0).data, files->texts[i].size, hash);
    return hash;
}

int tls_share_put(int fd, const struct tls_files *files, enum tls_client_auth auth)
{
    struct share_head head = {hash_of(files), auth};
    off_t offset = sizeof head;
    for (size_t i = 0; i < TLS_FILES; offset += head.sizes[i++]) {
        struct bytes text = buffer_from(&files->texts[i], 0);
        head.sizes[i] = (uint32_t)text.size;
        if (pwrite(fd, text.data, text.size, offset) != (ssize_t)text.size)
            return -ENOMEM;
    }
    return pwrite(fd, &head, sizeof head, 0) == sizeof head ? 0 : -ENOMEM;
}

static bool read_texts(int fd, const struct share_head *head, struct tls_files *files)
{
    off_t offset = sizeof *head;
    for (size_t i = 0; i < TLS_FILES; offset += head->sizes[i++]) {
        struct buffer *text = &files->texts[i];
        if (head->sizes[i] > 0 && (!buffer_reserve(text, head->sizes[i]) ||
                                   pread(fd, text->data, head->sizes[i], offset) != head->sizes[i]))
            return false;
        text->size = head->sizes[i];
    }
    return hash_of(files) == head->hash;
}

void tls_share_refresh(struct tls_share *share, int fd)
{
    struct share_head head;
    if (pread(fd, &head, sizeof head, 0) != sizeof head || head.hash == share->hash)
        return;
    struct tls_files files = {0};
    struct failure ignored;
    SSL_CTX *context;
    if (read_texts(fd, &head, &files) &&
        !tls_files_parse(&files, &(struct tls_paths){{"", "", ""}}, &ignored) &&
        !tls_context_for_server(&context, &files, head.auth, &ignored)) {
        SSL_CTX_free(share->context);
        *share = (struct tls_share){head.hash, context};
    }
    tls_files_free(&files);
}
