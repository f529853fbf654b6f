#include "support/servers.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_server server_prepare(const char *memory, const char *ack)
{
    struct test_server server = {"/tmp/hotshelf-test-XXXXXX", memory, ack};
    REQUIRE(mkdtemp(server.dir));
    return server;
}

void server_start(struct test_server *server)
{
    char port[8];
    snprintf(port, sizeof port, "%u", server->port);
    int output[2];
    REQUIRE(pipe2(output, O_CLOEXEC) == 0);
    server->pid = fork();
    if (server->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output[1], STDERR_FILENO);
        execl(HOTSHELF_PROGRAM, "hotshelf", "serve", "--dir", server->dir, "--port", port,
              "--memory", server->memory, "--ack", server->ack, (char *)NULL);
        _exit(1);
    }
    close(output[1]);
    FILE *lines = fdopen(output[0], "r");
    char line[1024] = "";
    while (!strstr(line, "ready on"))
        if (!fgets(line, sizeof line, lines))
            cr_assert_fail("the server did not start: %s", line);
    server->port = (uint16_t)strtoul(strstr(line, "port") + strlen("port"), NULL, 10);
    fclose(lines);
}

void server_freeze(const struct test_server *server)
{
    int status;
    kill(server->pid, SIGSTOP);
    REQUIRE(waitpid(server->pid, &status, WUNTRACED) == server->pid && WIFSTOPPED(status));
}

void server_thaw(const struct test_server *server)
{
    kill(server->pid, SIGCONT);
}

void server_kill(struct test_server *server)
{
    int status;
    kill(server->pid, SIGKILL);
    REQUIRE(waitpid(server->pid, &status, 0) == server->pid);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    server->pid = 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void server_remove(struct test_server *server)
{
    if (server->pid)
        server_kill(server);
    nftw(server->dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

hotshelf *server_connect(const struct test_server *server)
{
    hotshelf *handle;
    if (hotshelf_connect(&handle, "127.0.0.1", server->port, NULL))
        cr_assert_fail("%s", hotshelf_message(handle));
    return handle;
}

hotshelf *server_attach(const struct test_server *server)
{
    hotshelf *handle;
    if (hotshelf_attach(&handle, server->dir, NULL))
        cr_assert_fail("%s", hotshelf_message(handle));
    return handle;
}

static int send_words(hotshelf *handle, const char *format, va_list arguments)
{
    char line[512];
    vsnprintf(line, sizeof line, format, arguments);
    hotshelf_value args[32];
    size_t count = 0;
    char *rest = line;
    const char *command = strsep(&rest, " ");
    while (rest)
        args[count++] = hotshelf_arg(hotshelf_str(strsep(&rest, " ")));
    return hotshelf_send(handle, command, args, count);
}

int send_line(hotshelf *handle, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = send_words(handle, format, arguments);
    va_end(arguments);
    return result;
}

const hotshelf_value *expect_ok(hotshelf *handle, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = send_words(handle, format, arguments);
    va_end(arguments);
    const hotshelf_value *reply = NULL;
    if (result || hotshelf_receive(handle, &reply))
        cr_assert_fail("%s: %s", format, hotshelf_message(handle));
    return reply;
}

bool is_text(hotshelf_bytes bytes, const char *text)
{
    return bytes.data && bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

hotshelf *open_way(enum way way, struct test_server *server)
{
    *server = server_prepare("256M", "disk");
    if (way != EMBEDDED) {
        server_start(server);
        return way == CONNECTED ? server_connect(server) : server_attach(server);
    }
    hotshelf *handle;
    cr_assert_eq(hotshelf_open(&handle, server->dir, NULL), 0, "%s", hotshelf_message(handle));
    return handle;
}

void on_each_way(void (*check)(hotshelf *handle))
{
    for (enum way way = 0; way < WAYS; way++) {
        struct test_server server;
        hotshelf *handle = open_way(way, &server);
        check(handle);
        hotshelf_close(handle);
        server_remove(&server);
    }
}
