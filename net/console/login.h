/*
 * Authenticates the console's visitors. It shows nobody more than the server would. The server
 * checks a tenant's token at each request, so a reload of the tenants takes effect at once.
 */
#pragma once

#include "engine/command/rights.h"
#include "net/console/server_monitor.h"
#include "net/server/tenants.h"

#include <microhttpd.h>

#define LOGIN_TOKEN_MAX 256

struct login_rules {
    char *key; /* the console's own token, which shows everything; or null */
    bool open_to_anyone;
};

enum login_verdict {
    LOGIN_ADMITTED,
    LOGIN_MISSING, /* a token is needed, and none came */
    LOGIN_WRONG,
    LOGIN_UNCHECKED, /* only the server could say, and it does not answer */
};

struct login {
    enum login_verdict verdict;
    struct tenant tenant; /* without a name, it may see everything */
    /* Empty unless a tenant's were given, and are not known to be wrong. */
    char name[TENANT_NAME_MAX + 1], token[LOGIN_TOKEN_MAX + 1];
};

int login_load_key(struct login_rules *rules, const char *path, struct failure *failure);

/* By the Authorization header: Basic with a tenant, or Bearer for the key or tenant "default". */
void login_check(struct login *login, const struct login_rules *rules,
                 const struct server_monitor *monitor, struct MHD_Connection *connection);

/* Runs a command on the console's own server, as the visitor. The rest is as in link_call(). */
int login_ask(const struct login *login, const struct server_monitor *monitor,
              const char *const *words, struct buffer *in, struct buffer *values,
              struct failure *failure);

/* In a row of CLIENT INFO, which may be null. A server without tenants gives none. */
uint32_t login_rights_in(const char *row);

/* Why it was not admitted. */
const char *login_explain(enum login_verdict verdict, const struct login_rules *rules,
                          const struct server_monitor *monitor);
