#include "net/server/tenants.h"

#include <errno.h>
#include <glib.h>
#include <sodium.h>
#include <sys/stat.h>

#define FILE_SIZE_MAX MIB
#define HASH_PREFIX "blake2b:"
#define TOKEN_PREFIX "hs_"
#define TOKEN_BYTES 32
#define SEPARATORS " \t\r,;\""
#define NAME_RULE "1 to 64 letters, digits, '_', '-' and '.'"

/* Takes the next field off a terminated line. False at its end, or at a comment. */
static bool next_field(const char **line, struct bytes *field)
{
    *line += strspn(*line, SEPARATORS);
    *field = (struct bytes){*line, strcspn(*line, SEPARATORS "#")};
    *line += field->size;
    return field->size > 0;
}

static bool is_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!g_ascii_isalnum(name.data[i]) && !strchr("_-.", name.data[i]))
            return false;
    return name.size > 0 && name.size <= TENANT_NAME_MAX;
}

static bool read_hash(struct bytes field, uint8_t hash[TENANT_HASH_SIZE])
{
    size_t prefix = strlen(HASH_PREFIX);
    return field.size == prefix + 2 * TENANT_HASH_SIZE &&
           is_word((struct bytes){field.data, prefix}, HASH_PREFIX) &&
           sodium_hex2bin(hash, TENANT_HASH_SIZE, field.data + prefix, field.size - prefix, NULL,
                          NULL, NULL) == 0;
}

static int read_rights(const char *text, uint32_t *rights, struct failure *failure)
{
    *rights = 0;
    struct bytes word;
    for (size_t number = 1; next_field(&text, &word); number++) {
        if (!rights_of_word(word))
            return fail(failure, -EINVAL, "right number %zu is unknown; a right is %s", number,
                        rights_usage);
        *rights |= rights_of_word(word);
    }
    return *rights ? 0 : fail(failure, -EINVAL, "no right is given; one is %s", rights_usage);
}

static int read_line(struct tenants *tenants, const char *line, struct failure *failure)
{
    struct credential credential;
    struct bytes hash;
    if (!next_field(&line, &credential.tenant.name))
        return 0;
    if (!next_field(&line, &hash) || !read_hash(hash, credential.hash))
        return fail(failure, -EINVAL,
                    "the second field must be a token's hash, " HASH_PREFIX
                    " and 64 hex digits, as "
                    "`hotshelf tenant` makes it; a title or a comment must start with #");
    if (!is_name(credential.tenant.name))
        return fail(failure, -EINVAL, "the name must be " NAME_RULE);
    if (tenants_find(tenants, credential.tenant.name, credential.hash))
        return fail(failure, -EINVAL, "an earlier line has the same name and hash");
    if (tenants->count == TENANT_LINES_MAX)
        return fail(failure, -EINVAL, "the file may have %d tokens", TENANT_LINES_MAX);
    int error = read_rights(line, &credential.tenant.rights, failure);
    if (!error)
        tenants->each[tenants->count++] = credential;
    return error;
}

static int read_lines(struct tenants *tenants, const char *path, struct failure *failure)
{
    char *rest = tenants->text + (g_str_has_prefix(tenants->text, "\xef\xbb\xbf") ? 3 : 0);
    for (size_t number = 1; rest; number++) {
        char *line = rest;
        rest = strpbrk(line, "\r\n");
        if (rest) {
            bool is_pair = g_str_has_prefix(rest, "\r\n");
            *rest = 0;
            rest += 1 + is_pair;
        }
        struct failure cause;
        if (read_line(tenants, line, &cause))
            return fail(failure, -EINVAL, "%s, line %zu: %s", path, number, cause.text);
    }
    return tenants->count > 0 ? 0 : fail(failure, -EINVAL, "%s names no tenant", path);
}

static int read_text(const char *path, char **text, struct failure *failure)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_errno(failure, -errno, "cannot read the tenants in %s", path);
    /* A pipe could stall the server, and could not be read again. */
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > FILE_SIZE_MAX)
        return fail(failure, -EINVAL, "%s must be a plain file of up to 1 MiB", path);
    gsize size;
    GError *error = NULL;
    if (!g_file_get_contents(path, text, &size, &error)) {
        fail(failure, 0, "cannot read the tenants: %s", error->message);
        g_error_free(error);
        return -EIO;
    }
    if (strlen(*text) < size)
        return fail(failure, -EINVAL, "%s has a zero byte; is it UTF-16 rather than UTF-8?", path);
    return 0;
}

static int start_sodium(struct failure *failure)
{
    return sodium_init() < 0 ? fail(failure, -EIO, "cannot start libsodium") : 0;
}

int tenants_load(struct tenants *tenants, const char *path, struct failure *failure)
{
    *tenants = (struct tenants){g_new(struct credential, TENANT_LINES_MAX)};
    int error;
    if ((error = start_sodium(failure)) || (error = read_text(path, &tenants->text, failure)) ||
        (error = read_lines(tenants, path, failure)))
        tenants_free(tenants);
    return error;
}

void tenants_free(struct tenants *tenants)
{
    g_free(tenants->each);
    g_free(tenants->text);
    *tenants = (struct tenants){0};
}

const struct credential *tenants_find(const struct tenants *tenants, struct bytes name,
                                      const uint8_t hash[TENANT_HASH_SIZE])
{
    for (size_t i = 0; i < tenants->count; i++)
        if (bytes_equal(tenants->each[i].tenant.name, name) &&
            sodium_memcmp(tenants->each[i].hash, hash, TENANT_HASH_SIZE) == 0)
            return &tenants->each[i];
    return NULL;
}

const struct credential *tenants_named(const struct tenants *tenants, struct bytes name)
{
    for (size_t i = tenants->count; i-- > 0;)
        if (bytes_equal(tenants->each[i].tenant.name, name))
            return &tenants->each[i];
    return NULL;
}

static void hash_token(struct bytes token, uint8_t hash[TENANT_HASH_SIZE])
{
    crypto_generichash_blake2b(hash, TENANT_HASH_SIZE, (const uint8_t *)token.data, token.size,
                               NULL, 0);
}

const struct credential *tenants_log_in(const struct tenants *tenants, struct bytes name,
                                        struct bytes token)
{
    uint8_t hash[TENANT_HASH_SIZE];
    hash_token(token, hash);
    return tenants_find(tenants, name, hash);
}

int tenants_make_line(const char *name, const char *rights, struct buffer *line,
                      struct tenant_token *token, struct failure *failure)
{
    if (!is_name(bytes_of(name)))
        return fail(failure, -EINVAL, "a tenant's name must be " NAME_RULE ", not %s",
                    QUOTE(bytes_of(name)));
    int error;
    if ((error = read_rights(rights, &(uint32_t){0}, failure)) || (error = start_sodium(failure)))
        return error;
    uint8_t random[TOKEN_BYTES];
    randombytes_buf(random, sizeof random);
    sodium_bin2base64(stpcpy(token->text, TOKEN_PREFIX), sizeof token->text - strlen(TOKEN_PREFIX),
                      random, sizeof random, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    uint8_t hash[TENANT_HASH_SIZE];
    char hex[2 * TENANT_HASH_SIZE + 1];
    hash_token(bytes_of(token->text), hash);
    buffer_printf(line, "%s " HASH_PREFIX "%s", name,
                  sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
    for (struct bytes word; next_field(&rights, &word);)
        buffer_printf(line, " %.*s", (int)word.size, word.data);
    return line->failed ? fail_errno(failure, -ENOMEM, "cannot make the line") : 0;
}
