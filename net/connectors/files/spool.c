#include "net/connectors/files/spool.h"

#include "engine/values/status.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define PIECE (64 * KIB)
#define WINDOW (4 * MIB) /* of the text that stays mapped behind a walk */
#define CHARACTER_MAX 4  /* bytes, in UTF-8 */

FILE *spool_temporary_file(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "hotshelf-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    if (fd < 0)
        return NULL;
    unlink(path);
    return fdopen(fd, "w+");
}

/* Writes as much of `piece` as makes whole characters, and moves the rest to its front. */
static bool convert(GIConv converter, char *piece, size_t *size, FILE *copy)
{
    char *rest = piece;
    for (int error = E2BIG; error == E2BIG;) {
        char converted[PIECE];
        char *end = converted;
        error = g_iconv(converter, &rest, size, &end, &(gsize){sizeof converted}) == (gsize)-1
                    ? errno
                    : 0;
        fwrite(converted, 1, (size_t)(end - converted), copy);
        if (error == EILSEQ)
            return false;
    }
    memmove(piece, rest, *size);
    return true;
}

/* `converter` may be null. Returns null, or the problem. */
static char *copy_all(FILE *input, GIConv converter, const char *encoding, size_t most, FILE *copy)
{
    char piece[PIECE];
    size_t size = 0;
    bool is_sound = true;
    for (size_t got, total = 0; is_sound && !ferror(copy) &&
                                (got = fread(piece + size, 1, sizeof piece - size, input)) > 0;) {
        if ((total += got) > most)
            return g_strdup_printf("a file may have %zu GiB; split it", most / GIB);
        size += got;
        if (converter)
            is_sound = convert(converter, piece, &size, copy);
        else
            size -= fwrite(piece, 1, size, copy);
    }
    if (ferror(input))
        return g_strdup(strerror(errno));
    if (converter && size > 0 && !ferror(copy))
        return g_strdup_printf("it cannot be read as %s: %s", QUOTE(bytes_of(encoding)),
                               is_sound ? "it ends within a character"
                                        : "it has bytes that are no character");
    return NULL;
}

static bool map(struct spool *spool, FILE *copy)
{
    off_t size = ftello(copy);
    if (size < 0 || fputc(0, copy) == EOF || fflush(copy) != 0 || ferror(copy))
        return false;
    void *text = mmap(NULL, (size_t)size + 1, PROT_READ, MAP_SHARED, fileno(copy), 0);
    if (text != MAP_FAILED)
        *spool = (struct spool){{text, (size_t)size}};
    return text != MAP_FAILED;
}

char *spool_fill(struct spool *spool, FILE *input, const char *encoding, size_t most,
                 bool is_in_memory)
{
    GIConv converter = encoding ? g_iconv_open("UTF-8", encoding) : NULL;
    if ((intptr_t)converter == -1)
        return g_strdup_printf("it cannot be read as %s: there is no such encoding",
                               QUOTE(bytes_of(encoding)));
    FILE *copy =
        is_in_memory ? fdopen(memfd_create("import", MFD_CLOEXEC), "w+") : spool_temporary_file();
    char *problem = copy ? copy_all(input, converter, encoding, most, copy) : NULL;
    if (!problem && (!copy || !map(spool, copy)))
        problem = g_strdup_printf("there is no room for a copy of it in %s: %s",
                                  is_in_memory ? "memory" : g_get_tmp_dir(), strerror(errno));
    if (copy)
        fclose(copy);
    if (converter)
        g_iconv_close(converter);
    return problem;
}

void spool_pass(struct spool *spool, const char *place)
{
    size_t passed = (size_t)(place - spool->text.data) / WINDOW * WINDOW;
    if (passed > spool->released)
        madvise((void *)(spool->text.data + spool->released), passed - spool->released,
                MADV_DONTNEED);
    spool->released = passed;
}

uint64_t spool_find_invalid(struct spool *spool)
{
    const char *end = spool->text.data + spool->text.size;
    const char *valid = spool->text.data;
    for (const char *stop = valid; stop < end && stop - valid < CHARACTER_MAX;) {
        stop = valid + MIN((size_t)(end - valid), WINDOW);
        g_utf8_validate_len(valid, (size_t)(stop - valid), &valid);
        spool_pass(spool, valid);
    }
    if (valid == end)
        return 0;
    uint64_t line = 1;
    for (const char *at = spool->text.data; at < valid; at++) {
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
        spool_pass(spool, at);
    }
    return line;
}

void spool_free(struct spool *spool)
{
    if (spool->text.data)
        munmap((void *)spool->text.data, spool->text.size + 1);
}
