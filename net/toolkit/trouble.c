#include "net/toolkit/trouble.h"

#include "net/toolkit/errors.h"

#include <glib.h>
#include <poll.h>

#define PAUSE_MIN_MS 5
#define PAUSE_MAX_MS 500

void trouble_note(struct trouble *trouble, const char *cause)
{
    if (strcmp(cause, trouble->last.text) != 0)
        cli_error(CLI_OK, "%s; trying again", cause);
    g_strlcpy(trouble->last.text, cause, sizeof trouble->last.text);
    trouble->pause_ms = CLAMP(2 * trouble->pause_ms, PAUSE_MIN_MS, PAUSE_MAX_MS);
    poll(NULL, 0, (int)trouble->pause_ms);
}

void trouble_end(struct trouble *trouble)
{
    if (trouble->pause_ms > 0)
        cli_error(CLI_OK, "going on");
    trouble->pause_ms = 0;
    trouble->last.text[0] = 0;
}
