#include "perf/count/callgrind.h"

#include "net/io/time.h"
#include "net/protocol/link.h"
#include "net/protocol/local.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE_MS 60000
#define POLL_US 5000
#define TOTALS "\ntotals: " /* begins a profile's last line */

/* Not by segment_map(), which would refuse another release's layout. */
static const struct shm_header *map_header(const char *dir)
{
    int fd = local_connect(dir);
    struct local_offer offer;
    if (fd < 0 || write(fd, &(char){LOCAL_ASK_SEGMENT}, 1) != 1 ||
        channel_wait(fd, POLLIN, PATIENCE_MS) || local_receive_offer(fd, &offer))
        bench_fail("cannot attach to %s", dir);
    void *header =
        mmap(NULL, sizeof(struct shm_header), PROT_READ, MAP_SHARED, offer.segment_fd, 0);
    if (header == MAP_FAILED)
        bench_fail("cannot map the segment: %s", strerror(errno));
    local_close_offer(offer);
    close(fd);
    return header;
}

void callgrind_start(struct callgrind *server, const struct settings *settings, const char *output,
                     bool manual_clock)
{
    g_autofree char *library = g_strconcat(bench_own_build(), "/libcount-preload.so", NULL);
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    if (!valgrind || access(library, R_OK) < 0)
        bench_fail("counting needs valgrind and %s; ./dev count provides both", library);
    g_autofree char *preload = g_strconcat("LD_PRELOAD=", library, NULL);
    g_autofree char *file = g_strconcat("--callgrind-out-file=", output, "/dump.%p", NULL);
    *server = (struct callgrind){.settings = *settings, .output = output};
    server->settings.wrapper =
        (const char *[]){"env",       preload, valgrind, "--tool=callgrind", "--instr-atstart=no",
                         "--vgdb=no", file,    NULL};
    /* On epoll, because valgrind cannot follow io_uring. */
    side_start(&server->side, &server->settings, NULL,
               (const char *[]){"--io", "epoll", "--memory", "2G", "--checkpoint-after", "1024G",
                                "--clock", manual_clock ? "manual" : "real", NULL});
    server->settings.wrapper = NULL;
    server->header = map_header(server->side.target.dir);
}

/* The server and any child that it forks each leave a last dump, which is of no use. */
void callgrind_stop(struct callgrind *server)
{
    munmap((void *)server->header, sizeof *server->header);
    target_stop(&server->side.target);
    g_autoptr(GDir) output = g_dir_open(server->output, 0, NULL);
    for (const char *name; output && (name = g_dir_read_name(output));) {
        g_autofree char *path = g_build_filename(server->output, name, NULL);
        if (g_str_has_prefix(name, "dump."))
            unlink(path);
    }
}

static uint64_t await_total(const char *path)
{
    for (int64_t end_ms = time_steady_ms() + PATIENCE_MS; time_steady_ms() < end_ms;) {
        g_usleep(POLL_US);
        g_autofree char *text = NULL;
        const char *line =
            g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, TOTALS) : NULL;
        if (line && g_str_has_suffix(line, "\n"))
            return g_ascii_strtoull(line + strlen(TOTALS), NULL, 10);
    }
    bench_fail("callgrind did not write %s", path);
}

struct counts callgrind_take(struct callgrind *server, const char *name)
{
    pid_t pid = server->side.target.pid;
    g_autofree char *dump = g_strdup_printf("%s/dump.%d.%u", server->output, pid, ++server->dumps);
    unlink(dump); /* one that a failed run has left */
    target_await_sleep(&server->side.target);
    kill(pid, SIGUSR1);
    /* A view is a position in the undo area, and so the sum of all images before it. */
    uint64_t published = server->header->published;
    struct counts counts = {await_total(dump), published - server->published};
    server->published = published;
    g_autofree char *kept = name ? g_strdup_printf("%s/%s.out", server->output, name) : NULL;
    if ((kept ? rename(dump, kept) : unlink(dump)) < 0)
        bench_fail("cannot move %s: %s", dump, strerror(errno));
    return counts;
}
