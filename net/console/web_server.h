/* The console's routes, and who may ask for them. */
#pragma once

#include "net/console/login.h"

#include <glib.h>
#include <microhttpd.h>

struct site {
    struct watch watch;
    struct login_rules rules;
    bool is_on_loopback, metrics_only;
    GPtrArray *hosts; /* further names by which it may be reached */
    char *page, *policy;
};

/* The build makes these from page.html, page.css and page.js. */
extern const char page_html[], page_css[], page_js[];

/* Call these after setting the options, and at the end. */
void site_open(struct site *site, const char *dir);
void site_close(struct site *site);

/* libmicrohttpd's handler of requests. Its first argument is the site. */
enum MHD_Result site_answer(void *context, struct MHD_Connection *connection, const char *path,
                            const char *method, const char *version, const char *upload,
                            size_t *upload_size, void **request);
