#include "engine/values/status.h"

#include "engine/values/glib_text.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const words[STATUSES] = {
    [HOTSHELF_OK] = "OK",
    [HOTSHELF_ERR] = "ERR",
    [HOTSHELF_INVALID] = "INVALID",
    [HOTSHELF_NOT_FOUND] = "NOT_FOUND",
    [HOTSHELF_CONFLICT] = "CONFLICT",
    [HOTSHELF_TOO_LARGE] = "TOO_LARGE",
    [HOTSHELF_OOM] = "OOM",
    [HOTSHELF_TRYAGAIN] = "TRYAGAIN",
    [HOTSHELF_OVERFLOW] = "OVERFLOW",
    [HOTSHELF_NOT_STARTED] = "NOT_STARTED",
    [HOTSHELF_ENDED] = "ENDED",
    [HOTSHELF_USER_LIMIT] = "USER_LIMIT",
    [HOTSHELF_USER_DAY_LIMIT] = "USER_DAY_LIMIT",
    [HOTSHELF_SOLD_OUT] = "SOLD_OUT",
    [HOTSHELF_DAY_SOLD_OUT] = "DAY_SOLD_OUT",
    [HOTSHELF_NOPROTO] = "NOPROTO",
    [HOTSHELF_EXECABORT] = "EXECABORT",
    [HOTSHELF_WRONGPASS] = "WRONGPASS",
    [HOTSHELF_STALE] = "STALE",
    [HOTSHELF_GAP] = "GAP",
    [HOTSHELF_LATE] = "LATE",
    [HOTSHELF_PAUSED] = "PAUSED",
    [HOTSHELF_HELD] = "HELD",
    [HOTSHELF_USED] = "USED",
    [HOTSHELF_EXPIRED] = "EXPIRED",
    [HOTSHELF_REFUNDED] = "REFUNDED",
    [HOTSHELF_NOAUTH] = "NOAUTH",
    [HOTSHELF_NOPERM] = "NOPERM",
    [HOTSHELF_READONLY] = "READONLY",
    [HOTSHELF_LOADING] = "LOADING",
    [HOTSHELF_MASTERDOWN] = "MASTERDOWN",
    [HOTSHELF_BLOCKED] = "BLOCKED",
    [HOTSHELF_REVOKED] = "REVOKED",
    [HOTSHELF_MOVED] = "MOVED",
    [HOTSHELF_CROSSSLOT] = "CROSSSLOT",
    [HOTSHELF_CLUSTERDOWN] = "CLUSTERDOWN",
    [HOTSHELF_INCOMPLETE] = "INCOMPLETE",
};

const char *hotshelf_status_word(hotshelf_status status)
{
    return words[(size_t)status < COUNT_OF(words) ? status : HOTSHELF_ERR];
}

hotshelf_status status_of_error(struct bytes error)
{
    const char *space = memchr(error.data, ' ', error.size);
    struct bytes word = {error.data, space ? (size_t)(space - error.data) : error.size};
    for (size_t status = HOTSHELF_ERR; status < COUNT_OF(words); status++)
        if (bytes_equal(word, bytes_of(words[status])))
            return (hotshelf_status)status;
    return HOTSHELF_ERR;
}

hotshelf_status refusal_set(struct refusal *refusal, hotshelf_status status, const char *format,
                            ...)
{
    char *message = stpcpy(stpcpy(refusal->text, words[status]), " ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof refusal->text - (size_t)(message - refusal->text), format, arguments);
    va_end(arguments);
    return status;
}

struct quoted status_quote(struct bytes bytes)
{
    struct quoted quoted;
    char *out = stpcpy(quoted.text, "'");
    const char *last = quoted.text + sizeof quoted.text - sizeof "\\xff...'";
    size_t at = 0;
    while (at < bytes.size && out <= last) {
        size_t size = text_printable_size((struct bytes){bytes.data + at, bytes.size - at});
        if (size > 0) {
            out = mempcpy(out, bytes.data + at, size);
            at += size;
        } else {
            out += snprintf(out, sizeof "\\xff", "\\x%02x", (uint8_t)bytes.data[at++]);
        }
    }
    stpcpy(out, at < bytes.size ? "...'" : "'");
    return quoted;
}
