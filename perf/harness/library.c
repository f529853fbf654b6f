#include "perf/harness/library.h"

#include <dlfcn.h>
#include <glib.h>

#define ABI "HOTSHELF_0" /* as in exports.map: another one may have other structs */

#define EACH_CALL(take)                                                                            \
    take(attach), take(close), take(message), take(count), take(call), take(send), take(flush),    \
        take(receive), take(board_rank), take(todo_gate), take(coupon_page)
#define LINKED(name) .name = hotshelf_##name
#define LOADED(name) .name = find(loaded, "hotshelf_" #name)

const struct library library_linked = {EACH_CALL(LINKED), LINKED(read_many)};

static void *find(void *loaded, const char *name)
{
    void *symbol = dlvsym(loaded, name, ABI);
    if (!symbol)
        bench_fail("%s", dlerror());
    return symbol;
}

struct library library_load(const char *build, const char *file)
{
    g_autofree char *path = g_build_filename(build, file, NULL);
    void *loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!loaded)
        bench_fail("cannot load a build's library: %s", dlerror());
    return (struct library){EACH_CALL(LOADED),
                            .read_many = dlvsym(loaded, "hotshelf_read_many", ABI)};
}
