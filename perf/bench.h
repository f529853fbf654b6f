/* hotshelf-bench: what its parts share. Any failure or wrong reply ends the program. */
#pragma once

#include "engine/units.h"

#include <sys/types.h>

#define ROUNDS_MAX 25

struct settings {
    uint32_t members; /* of the board */
    uint32_t users;   /* who claim, or have todos */
    uint32_t connections;
    uint32_t pipeline;
    uint32_t rounds;
    int64_t round_ms;
    uint32_t seed;
    const char *peer; /* a redis-server, or a program that takes its flags */
    const char *dir;  /* where the servers' data goes */
};

/* A server that the benchmark has started, on loopback. */
struct target {
    bool is_peer;
    pid_t pid;
    uint16_t port;
    char *dir;
    const char *const *flags;
    hotshelf *handle;           /* for setting up and verifying: this, */
    struct redisContext *redis; /* or the peer's */
};

enum { HOTSHELF, PEER, TARGETS };

__attribute__((format(printf, 1, 2))) _Noreturn void bench_fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) void bench_progress(const char *format, ...);

#define VERIFY(condition)                                                                          \
    ((condition) ? (void)0 : bench_fail("wrong result: expected %s", #condition))

/* Gives servers the first usable core and this process the last. Call it before starting any. */
void target_share_cores(void);

/* `flags` are further ones for hotshelf, ending in null. */
void target_start(struct target *target, bool is_peer, const struct settings *settings,
                  const char *const *flags);
void target_stop(struct target *target);

/* Kills hotshelf and starts it again. Returns the milliseconds from its start to its first reply.
 */
int64_t target_restart(struct target *target, const struct settings *settings);

/* Runs a command, given as words with spaces between, and returns the reply, which is no refusal.
 */
__attribute__((format(printf, 2, 3))) const hotshelf_value *target_call(struct target *target,
                                                                        const char *format, ...);

/* The same for the peer, with hiredis's format. The caller frees the reply. */
struct redisReply *target_peer_call(struct target *target, const char *format, ...);

/* A number in the reply to INFO. */
int64_t target_info(struct target *target, const char *field);

/* Sorts `samples`, and returns the one that `fraction` of them are below. */
double bench_quantile(double *samples, size_t count, double fraction);

void report_header(const struct settings *settings);

/* Prints the medians of the rounds' rates, and the median and range of their ratios. */
void report_rates(const char *work, double rates[TARGETS][ROUNDS_MAX], size_t rounds);

void board_bench(const struct settings *settings);
void riders_bench(const struct settings *settings);
void window_bench(const struct settings *settings);
void ties_bench(const struct settings *settings);
void scale_bench(const struct settings *settings);
void sets_bench(const struct settings *settings);
void claim_bench(const struct settings *settings);
void coupon_bench(const struct settings *settings);
void todo_bench(const struct settings *settings);
void recovery_bench(const struct settings *settings);
void crowd_bench(const struct settings *settings);

/* How many this thread has made. */
uint64_t bench_allocations(void);

/* Random numbers below `bound`, from a state that starts as the seed. */
uint32_t bench_random(unsigned short state[3], uint32_t bound);

#define NAME_SIZE 24

/* A prefix and a number of at least six digits. */
hotshelf_value bench_name(char text[NAME_SIZE], const char *prefix, uint32_t number);

/* The number in such a name, which must be below `bound`. */
uint32_t bench_number(hotshelf_bytes name, const char *prefix, uint32_t bound);
