#include "net/console/login.h"

#include "net/protocol/local.h"

#include <errno.h>
#include <glib.h>
#include <sodium.h>
#include <sys/stat.h>

#define KEY_MIN 20
#define SERVER_WAIT_MS 1000
#define BEARER "Bearer "
#define RIGHTS_FIELD " rights="

int login_load_key(struct login_rules *rules, const char *path, struct failure *failure)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_errno(failure, -errno, "cannot read the key in %s", path);
    if (!S_ISREG(status.st_mode) || status.st_size > 2 * LOGIN_TOKEN_MAX)
        return fail(failure, -EINVAL, "%s must be a plain file with only the key in it", path);
    if (status.st_mode & S_IRWXO)
        return fail(failure, -EINVAL, "%s is open to every user; chmod o= it", path);
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        return fail(failure, -EIO, "cannot read the key: %s", error->message);
    size_t size = 0;
    for (g_strstrip(text); g_ascii_isgraph(text[size]);)
        size++;
    if (text[size] || size < KEY_MIN || size > LOGIN_TOKEN_MAX)
        return fail(failure, -EINVAL, "the key in %s must be one word of %d to %d ASCII characters",
                    path, KEY_MIN, LOGIN_TOKEN_MAX);
    rules->key = g_steal_pointer(&text);
    return 0;
}

/* Without tenants, whoever reaches the console's port could as well use the server's. */
static bool is_open(const struct login_rules *rules, const struct metrics *metrics)
{
    return !rules->key && !metrics->has_tenants && (metrics->has_port || rules->open_to_anyone);
}

static bool is_key(const struct login_rules *rules, const char *token)
{
    return rules->key && strlen(token) == strlen(rules->key) &&
           sodium_memcmp(token, rules->key, strlen(token)) == 0;
}

uint32_t login_rights_in(const char *row)
{
    const char *field = row ? strstr(row, RIGHTS_FIELD) : NULL;
    return field ? (uint32_t)g_ascii_strtoull(field + strlen(RIGHTS_FIELD), NULL, 16) : 0;
}

/* Returns 0, the status of a refusal, or a negative errno. */
static int ask_for_rights(const char *dir, const char *name, const char *token, uint32_t *rights)
{
    struct link link = {.channel.fd = local_connect(dir), .timeout_ms = SERVER_WAIT_MS};
    g_autofree char *row = NULL;
    int result = link.channel.fd < 0 ? link.channel.fd : link_greet(&link);
    if (!result && !(result = link_log_in(&link, name, token)))
        result = link_ask(&link, (const char *[]){"CLIENT", "INFO", NULL}, &row);
    link_close(&link);
    *rights = login_rights_in(row);
    /* No rights means that the server has restarted without tenants, and takes any token. */
    return result ? result : *rights ? 0 : -EAGAIN;
}

int login_ask(const struct login *login, const struct server_monitor *monitor,
              const char *const *words, struct buffer *in, struct buffer *values,
              struct failure *failure)
{
    if (!server_monitor_is_running(monitor))
        return fail(failure, -ENOTCONN, "%s", server_monitor_describe(monitor));
    if (monitor->metrics.has_tenants && !login->name[0])
        return fail(failure, -EACCES,
                    "the server does not know the console's key; log in as a tenant to see this");
    struct link link = {.channel.fd = local_connect(monitor->dir), .timeout_ms = SERVER_WAIT_MS};
    int result = link.channel.fd < 0 ? link.channel.fd : link_greet(&link);
    if (!result && login->name[0])
        result = link_log_in(&link, login->name, login->token);
    if (!result)
        result = link_call(&link, words, in, values);
    link_close(&link);
    if (result > 0)
        return fail(failure, result, "the server replies %s",
                    hotshelf_status_word((hotshelf_status)result));
    return result ? fail_errno(failure, result, "the server does not answer") : 0;
}

static enum login_verdict check_tenant(struct login *login, const struct server_monitor *monitor,
                                       const char *name, const char *token)
{
    if (strlen(name) > TENANT_NAME_MAX || strlen(token) > LOGIN_TOKEN_MAX)
        return LOGIN_WRONG;
    bool is_running = server_monitor_is_running(monitor);
    if (!monitor->metrics.has_tenants)
        return is_running || monitor->metrics.shard.is_shard ? LOGIN_WRONG : LOGIN_UNCHECKED;
    int result =
        is_running ? ask_for_rights(monitor->dir, name, token, &login->tenant.rights) : -ENOTCONN;
    if (result == HOTSHELF_WRONGPASS || !name[0])
        return LOGIN_WRONG;
    g_strlcpy(login->name, name, sizeof login->name);
    g_strlcpy(login->token, token, sizeof login->token);
    login->tenant.name = bytes_of(login->name);
    return result ? LOGIN_UNCHECKED : LOGIN_ADMITTED;
}

void login_check(struct login *login, const struct login_rules *rules,
                 const struct server_monitor *monitor, struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    *login = (struct login){header ? LOGIN_WRONG : LOGIN_MISSING};
    if (is_open(rules, &monitor->metrics)) {
        login->verdict = LOGIN_ADMITTED;
    } else if (header && g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0) {
        const char *token = header + strlen(BEARER);
        login->verdict =
            is_key(rules, token) ? LOGIN_ADMITTED : check_tenant(login, monitor, "default", token);
    } else if (header) {
        char *token = NULL;
        char *name = MHD_basic_auth_get_username_password(connection, &token);
        if (name && token)
            login->verdict = check_tenant(login, monitor, name, token);
        MHD_free(name);
        MHD_free(token);
    }
}

const char *login_explain(enum login_verdict verdict, const struct login_rules *rules,
                          const struct server_monitor *monitor)
{
    if (verdict == LOGIN_UNCHECKED)
        return "the server does not answer, so the token cannot be checked";
    if (!monitor->metrics.has_tenants && !rules->key)
        return "this server admits only those who may open its socket, so the console needs "
               "--key-file or --open-to-anyone";
    if (verdict == LOGIN_WRONG)
        return "that token is wrong, or has been revoked";
    return !monitor->metrics.has_tenants ? "give the console's key as the token"
           : rules->key                  ? "give a tenant and its token, or the console's key alone"
                                         : "give a tenant and its token";
}
