#include "net/console/prometheus.h"

#include "engine/core/shard_state.h"
#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "engine/domains/todo/commands/todo_commands.h"
#include "engine/values/topic.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/exposition.h"

#include <inttypes.h>
#include <sys/statvfs.h>

/* `label` may have no name. */
static void put_histogram(struct exposition *page, struct label label,
                          const struct histogram *histogram)
{
    int64_t count = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        count += (int64_t)histogram->counts[i];
        struct number_text bound = {.text = "+Inf"};
        if (i < HISTOGRAM_BOUNDS)
            bound = decimal_text((hotshelf_decimal){histogram_bounds_ns[i], 9});
        exposition_put_part(page, "_bucket", LABELS({"le", bytes_of(bound.text)}, label),
                            (hotshelf_decimal){count});
    }
    exposition_put_part(page, "_sum", LABELS(label),
                        (hotshelf_decimal){(int64_t)histogram->sum_us, 6});
    exposition_put_part(page, "_count", LABELS(label), (hotshelf_decimal){count});
}

static void put_traffic(struct exposition *page, const struct server_monitor *monitor)
{
    const struct metrics *metrics = &monitor->metrics;
    exposition_begin(page, "commands_total",
                     "Commands that the server has answered, refusals included.");
    exposition_put(page, LABELS({"command", BYTES("unknown")}), (int64_t)metrics->commands[0][0]);
    for (size_t group = 0; group < TABLE_GROUPS; group++)
        for (size_t row = 0; row < TABLE_GROUP_ROWS; row++)
            if (monitor->table.by_opcode[group][row])
                exposition_put(
                    page, LABELS({"command", bytes_of(monitor->table.by_opcode[group][row]->name)}),
                    (int64_t)metrics->commands[group][row]);
    exposition_begin(page, "refusals_total", "Refusals, by their first word.");
    for (hotshelf_status status = HOTSHELF_ERR; status < STATUSES; status++)
        exposition_put(page, LABELS({"word", bytes_of(hotshelf_status_word(status))}),
                       (int64_t)metrics->outcomes[status]);
    exposition_begin(page, "reconciles_total",
                     "Calls of TODO.SYNC.BEGIN, by the filter that stopped them.");
    for (size_t i = 0; i < COUNT_OF(metrics->reconciles); i++)
        exposition_put(page, LABELS({"filter", bytes_of(todo_filter_words[i])}),
                       (int64_t)metrics->reconciles[i]);
    exposition_begin(page, "request_duration_seconds",
                     "From receiving a request until its reply may leave.");
    put_histogram(page, (struct label){"class", BYTES("read")}, &metrics->latencies[LATENCY_READ]);
    put_histogram(page, (struct label){"class", BYTES("write")},
                  &metrics->latencies[LATENCY_WRITE]);
    exposition_begin(page, "sync_duration_seconds", "Writing and syncing a batch of the log.");
    put_histogram(page, (struct label){0}, &metrics->syncs);
}

static void put_resources(struct exposition *page, const struct server_monitor *monitor)
{
    const struct metrics *metrics = &monitor->metrics;
    exposition_put_single(page, "uptime_seconds", time_steady_ms() - metrics->started_ms,
                          "Since it started.");
    exposition_put_single(page, "connections", metrics->connections,
                          "Clients, attached writers included.");
    exposition_put_single(page, "connections_limit", metrics->connections_max,
                          "The most that it takes.");
    exposition_put_single(page, "rejected_connections_total", metrics->connections_refused,
                          "Clients that were turned away.");
    exposition_put_single(page, "client_memory_bytes", metrics->client_bytes,
                          "Requests and replies in hand.");
    exposition_put_single(page, "memory_used_bytes", metrics->used_bytes,
                          "The data, events included.");
    exposition_put_single(page, "memory_capacity_bytes", metrics->capacity_bytes,
                          "The part of --memory that new data may use.");
    exposition_put_single(page, "memory_available_bytes", metrics->available_bytes,
                          "What new data of any size can still have.");
    exposition_put_single(page, "memory_fragmented_bytes", metrics->fragmented_bytes,
                          "Free memory that serves only certain sizes until it is defragmented.");
    exposition_put_single(page, "defrag_passes_total", metrics->defrag_passes,
                          "Passes of defragmentation.");
    exposition_put_single(page, "memory_resident_bytes", metrics->backed_bytes,
                          "What the segment has taken from the system.");
    exposition_put_single(page, "log_bytes", metrics->log_bytes,
                          "The log since the last checkpoint.");
    exposition_put_single(page, "checkpoint_bytes", metrics->checkpoint_bytes,
                          "The last checkpoint.");
    exposition_put_single(page, "checkpoint_failed", metrics->checkpoint_failed,
                          "1 if the last try failed.");
    exposition_put_single(page, "disk_full", metrics->disk_full,
                          "1 while a full disk refuses writes.");
    exposition_put_single(page, "erasures_pending", metrics->erasures,
                          "Erased users of whom this node may still have traces.");
    exposition_put_single(page, "purge_running_seconds", metrics->purge_age_ms,
                          "How long the purge of those has been under way; 0 if it is not.");
    exposition_put_single(page, "sync_pending_seconds", metrics->sync_age_ms,
                          "How long the sync that is under way has taken.");
    exposition_put_single(page, "timer_lag_seconds", metrics->timer_lag_ms,
                          "How long the oldest deadline or window step has waited.");
    exposition_put_single(
        page, "clock_step_seconds", metrics->clock_step_seconds * SECOND_MS,
        "A step of the wall clock that the server has not followed; 0 if there is none.");
    struct statvfs disk;
    if (statvfs(monitor->dir, &disk) == 0)
        exposition_put_single(page, "disk_free_bytes", (int64_t)(disk.f_bavail * disk.f_frsize),
                              "Room on the data directory's file system.");
}

static void put_followers(struct exposition *page, const struct metrics *metrics, bool health)
{
    for (int64_t i = 0; i < metrics->follower_count; i++) {
        const struct follower_metrics *follower = &metrics->followers[i];
        struct address_text address = address_text(&follower->address);
        g_autofree char *node = g_strdup_printf("%" PRIu64, follower->node);
        exposition_put(page, LABELS({"follower", bytes_of(address.text)}, {"node", bytes_of(node)}),
                       health ? follower->is_healthy : (int64_t)follower->lag_batches);
    }
}

static void put_replication(struct exposition *page, const struct metrics *metrics)
{
    exposition_put_single(page, "leader", metrics->leads, "1 if it leads, or is on its own.");
    exposition_put_single(page, "writable", metrics->takes_writes,
                          "1 if it leads, and has any follower that its ack level needs.");
    exposition_put_single(page, "epoch", metrics->epoch,
                          "Rises with each start or change of the leader.");
    exposition_put_single(page, "position", metrics->position,
                          "The number of the last batch that it shows.");
    exposition_put_single(page, "followers", metrics->follower_count,
                          "Followers that are connected to it.");
    exposition_put_single(page, "can_fail_over", metrics->can_fail_over,
                          "On a leader with etcd: 1 if a follower is listed as fit to take over.");
    exposition_put_single(page, "etcd_alarm", metrics->etcd_alarm,
                          "With etcd: 1 while that has an alarm.");
    exposition_put_single(page, "stale", metrics->stale,
                          "1 while it refuses reads, as it may be over 5 s behind its leader.");
    exposition_put_single(page, "leader_link_up", metrics->link_up,
                          "On a follower: 1 if the log is flowing.");
    exposition_put_single(page, "replication_lag_seconds", metrics->lag_ms,
                          "On a follower: it has all that was committed this long ago.");
    exposition_begin(page, "follower_lag_batches",
                     "On a leader: batches that a follower has yet to sync.");
    put_followers(page, metrics, false);
    exposition_begin(page, "follower_healthy", "On a leader: 1 if a follower is keeping up.");
    put_followers(page, metrics, true);
}

static void put_shard(struct exposition *page, const struct server_monitor *monitor)
{
    const struct metrics *metrics = &monitor->metrics;
    const struct shard_metrics *shard = &metrics->shard;
    if (!shard->name[0])
        return;
    const struct figure {
        const char *name;
        int64_t value;
        const char *help;
    } figures[] = {
        {"shard_slots", shard->slots, "Slots that this shard has."},
        {"shard_has_catalog", shard->has_catalog, "1 on the catalog's shard."},
        {"shard_withheld", server_monitor_is_withheld(monitor),
         "1 while this node serves nothing."},
        {"shard_map_age_seconds", shard->map_age_ms, "Since it last read the map from etcd."},
        {"shard_leaderless_slots", shard->leaderless_slots, "Slots with no leader in that map."},
        {"shard_catalog_link_up", metrics->leads ? shard->reaches_catalog : UNSET,
         "On a leader: 1 if it can talk to the catalog's shard."},
        {"shard_catalog_version", shard->catalog_version, "Of its copy of the catalog."},
        {"shard_catalog_lag_seconds", shard->catalog_lag_ms,
         "How long it has lacked a version of the catalog that etcd announces."},
        {"shard_move_running_seconds", metrics->leads ? shard->move_age_ms : UNSET,
         "On a leader: how long its move has been under way; 0 if there is none."},
        {"shard_move_idle_seconds", metrics->leads ? shard->move_idle_ms : UNSET,
         "On a leader: since that move last made progress."},
        {"shard_stock_waits_total", shard->stock_waits, "Requests that have waited for stock."},
        {"shard_stock_refusals_total", shard->stock_refusals,
         "Requests that got TRYAGAIN, as no stock came."},
    };
    struct label name = {"shard", bytes_of(shard->name)};
    for (const struct figure *at = figures; at < figures + COUNT_OF(figures); at++) {
        if (at->value == UNSET)
            continue;
        exposition_begin(page, at->name, at->help);
        exposition_put(page, LABELS(name), at->value);
    }
    exposition_begin(page, "shard_move_stage", "On a leader: 1 for the stage that its move is in.");
    for (int64_t stage = MOVE_COPYING; stage <= MOVE_DISCARDING && metrics->leads; stage++)
        exposition_put(page, LABELS(name, {"stage", bytes_of(move_stage_word(stage))}),
                       shard->move_stage == stage);
}

static void put_gate_counts(struct exposition *page, const struct metrics *metrics,
                            hotshelf_items kinds, bool blocked)
{
    for (const hotshelf_value *kind = kinds.items; kind < kinds.items + kinds.count; kind++) {
        struct kind_meter meter = metrics->kinds[decoded_integer(kind, "meter") % KIND_METERS];
        if (meter.kind != decoded_integer(kind, "reference"))
            meter = (struct kind_meter){0};
        exposition_put(page, LABELS({"kind", decoded_text(kind, "kind")}),
                       blocked ? meter.blocked : meter.checked);
    }
}

static void put_gates(struct exposition *page, struct server_monitor *monitor)
{
    const hotshelf_value *reply = server_monitor_run(monitor, &todo_metered_kinds, NULL, 0);
    page->is_complete &= reply || monitor->read_result == HOTSHELF_NOPERM;
    if (!reply)
        return;
    exposition_begin(page, "gates_checked_total",
                     "Gates that the server answered, and a kind could block.");
    put_gate_counts(page, &monitor->metrics, reply->list, false);
    exposition_begin(page, "gates_blocked_total", "Those that it did block.");
    put_gate_counts(page, &monitor->metrics, reply->list, true);
}

static void put_todos(struct exposition *page, struct server_monitor *monitor)
{
    const hotshelf_value *reply = server_monitor_read(monitor, "TODO.KINDS", NULL, 0);
    page->is_complete &= reply || monitor->read_result == HOTSHELF_NOPERM;
    hotshelf_items kinds = reply ? reply->list : (hotshelf_items){0};
    exposition_begin(page, "open_todos", "Open todos, by kind.");
    for (size_t i = 0; i < kinds.count; i++)
        exposition_put(page, LABELS({"kind", decoded_text(&kinds.items[i], "kind")}),
                       decoded_integer(&kinds.items[i], "open"));
    exposition_begin(page, "todo_kind_paused",
                     "1 if a kind is paused, alone or with all, even only for gates.");
    for (size_t i = 0; i < kinds.count; i++)
        exposition_put(page, LABELS({"kind", decoded_text(&kinds.items[i], "kind")}),
                       decoded_integer(&kinds.items[i], "paused") ||
                           decoded_integer(&kinds.items[i], "all_paused") ||
                           decoded_integer(&kinds.items[i], "gate_paused") ||
                           decoded_integer(&kinds.items[i], "all_gate_paused"));
}

enum board_figure { MEMBERS, FROZEN, WINDOW_LAG, RECORDS, LATE_RECORDS, RECORD_AGE, BOARD_FIGURES };

/* UNSET if the board has none. Only a leader sees records. */
static int64_t figure_of(const struct metrics *metrics, const hotshelf_value *board,
                         enum board_figure figure)
{
    const struct board_meter *meter = &metrics->boards[(uint8_t)decoded_integer(board, "meter")];
    if (figure == MEMBERS || figure == FROZEN)
        return decoded_integer(board, figure == MEMBERS ? "members" : "frozen");
    if (figure == WINDOW_LAG)
        return hotshelf_field(board, "lag")->type == HOTSHELF_NULL ? UNSET
                                                                   : decoded_integer(board, "lag");
    if (figure != RECORD_AGE)
        return figure == RECORDS ? meter->records : meter->late;
    return !metrics->leads         ? UNSET
           : meter->last_record_ms ? MAX(metrics->time_ms - meter->last_record_ms, 0)
                                   : metrics->posted_ms - metrics->started_ms;
}

static void put_boards(struct exposition *page, struct server_monitor *monitor)
{
    static const struct family {
        const char *name, *help;
    } families[BOARD_FIGURES] = {
        [MEMBERS] = {"board_members", "Members in a board's current period."},
        [FROZEN] = {"board_frozen", "1 if a board is frozen, in its top rows or whole."},
        [WINDOW_LAG] = {"board_window_lag_seconds", "How long its oldest due step has waited."},
        [RECORDS] = {"board_records_total", "Calls of BOARD.RECORD that were accepted."},
        [LATE_RECORDS] = {"board_late_records_total", "Those that were refused as LATE."},
        [RECORD_AGE] = {"board_last_record_age_seconds",
                        "On a leader: since a board's last record, or else since the start."},
    };
    const hotshelf_value *reply = server_monitor_run(monitor, &board_gauges, NULL, 0);
    page->is_complete &= reply || monitor->read_result == HOTSHELF_NOPERM;
    if (!reply)
        return;
    hotshelf_items boards = hotshelf_field(reply, "metered")->list;
    exposition_put_single(page, "boards_unreported",
                          decoded_integer(reply, "count") - (int64_t)boards.count,
                          "Boards beyond the 255 that have series of their own.");
    for (enum board_figure figure = 0; figure < BOARD_FIGURES; figure++) {
        exposition_begin(page, families[figure].name, families[figure].help);
        for (const hotshelf_value *board = boards.items; board < boards.items + boards.count;
             board++) {
            int64_t value = figure_of(&monitor->metrics, board, figure);
            if (value != UNSET)
                exposition_put(page, LABELS({"board", decoded_text(board, "board")}), value);
        }
    }
}

static void put_claims(struct exposition *page, const struct claim_meters *meters,
                       const hotshelf_value *coupon)
{
    for (const struct claim_meter *meter = meters->each; meter < meters->each + CLAIM_METERS;
         meter++)
        for (size_t i = 0; i < CLAIM_OUTCOMES && meter->serial == decoded_integer(coupon, "serial");
             i++)
            exposition_put(page,
                           LABELS({"coupon", decoded_text(coupon, "coupon")},
                                  {"outcome", bytes_of(claim_outcome_words[i])}),
                           meter->outcomes[i]);
}

static void put_stock(struct exposition *page, hotshelf_items coupons, const char *field)
{
    for (size_t i = 0; i < coupons.count; i++)
        exposition_put(page, LABELS({"coupon", decoded_text(&coupons.items[i], "coupon")}),
                       decoded_integer(&coupons.items[i], field));
}

static void put_coupons(struct exposition *page, struct server_monitor *monitor)
{
    const struct claim_meters *meters = &monitor->metrics.claims;
    hotshelf_value busy[CLAIM_METERS];
    size_t count = 0;
    for (size_t i = 0; i < CLAIM_METERS; i++)
        if (!claim_meter_is_idle(&meters->each[i], monitor->metrics.time_ms))
            busy[count++] = hotshelf_arg_integer(meters->each[i].serial);
    const hotshelf_value *reply = server_monitor_run(monitor, &coupon_gauges, busy, count);
    page->is_complete &= reply || monitor->read_result == HOTSHELF_NOPERM;
    if (!reply)
        return;
    exposition_begin(page, "coupon_stock", "A coupon's whole stock.");
    put_stock(page, reply->list, "stock");
    exposition_begin(page, "coupon_stock_left", "How much of it has not been issued.");
    put_stock(page, reply->list, "left");
    exposition_begin(page, "coupon_claims_total",
                     "Claims by COUPON.CLAIM and GIVE, by their outcome.");
    for (size_t i = 0; i < reply->list.count; i++)
        put_claims(page, meters, &reply->list.items[i]);
    exposition_put_single(page, "unreported_claims_total", meters->unmetered,
                          "Claims of coupons beyond those that have series of their own.");
}

static void put_lags(struct exposition *page, struct label topic, struct label tenant,
                     const hotshelf_value *group)
{
    hotshelf_items lags = hotshelf_field(group, "lag")->list;
    for (size_t i = 0; i < 2 * lags.count; i += 2)
        exposition_put(page, LABELS(topic, {"consumer", decoded_bytes(&lags.items[i])}, tenant),
                       lags.items[i + 1].integer);
}

static void put_events(struct exposition *page, struct server_monitor *monitor)
{
    struct exposition totals = {g_string_new("")};
    struct exposition kept = {g_string_new("")};
    struct exposition on_disk = {g_string_new("")};
    struct exposition disk_bytes = {g_string_new("")};
    exposition_begin(&totals, "events_total", "How many events a topic has ever had.");
    exposition_begin(&kept, "events_kept", "How many events a topic has.");
    exposition_begin(&on_disk, "events_on_disk", "How many of a topic's events are in files.");
    exposition_begin(&disk_bytes, "events_disk_bytes", "The size of a topic's files.");
    exposition_begin(page, "consumer_lag_events", "Events that a consumer has yet to acknowledge.");
    for (size_t i = 0; i < TOPICS; i++) {
        hotshelf_value name = typed_word(topic_words[i]);
        const hotshelf_value *info = server_monitor_read(monitor, "EVENTS.INFO", &name, 1);
        page->is_complete &= info || monitor->read_result == HOTSHELF_NOPERM;
        if (!info)
            continue;
        struct label topic = {"topic", bytes_of(topic_words[i])};
        exposition_put(&totals, LABELS(topic), decoded_integer(info, "total"));
        exposition_put(&kept, LABELS(topic), decoded_integer(info, "kept"));
        if (hotshelf_field(info, "disk_bytes")) { /* only an administrator is told */
            exposition_put(&on_disk, LABELS(topic), decoded_integer(info, "disk_events"));
            exposition_put(&disk_bytes, LABELS(topic), decoded_integer(info, "disk_bytes"));
        }
        put_lags(page, topic, (struct label){0}, info);
        hotshelf_items tenants = hotshelf_field(info, "tenants")->list;
        for (size_t j = 0; j < 2 * tenants.count; j += 2) {
            struct label tenant = {"tenant", decoded_bytes(&tenants.items[j])};
            if (tenant.value.size >
                0) /* shared consumers that tenants have inherited are left out */
                put_lags(page, topic, tenant, &tenants.items[j + 1]);
        }
    }
    g_string_append_printf(page->out, "%s%s%s%s", totals.out->str, kept.out->str, on_disk.out->str,
                           disk_bytes.out->str);
    g_string_free(on_disk.out, TRUE);
    g_string_free(disk_bytes.out, TRUE);
    g_string_free(totals.out, TRUE);
    g_string_free(kept.out, TRUE);
}

static void put_certificates(struct exposition *page, int64_t server_ms, int64_t console_ms)
{
    if (server_ms || console_ms)
        exposition_begin(page, "certificate_remaining_seconds",
                         "Until the certificate in use, or its authority, expires.");
    if (server_ms)
        exposition_put(page, LABELS({"of", BYTES("server")}), server_ms - time_wall_ms());
    if (console_ms)
        exposition_put(page, LABELS({"of", BYTES("console")}), console_ms - time_wall_ms());
}

void prometheus_write(struct server_monitor *monitor, bool is_admitted, int64_t own_expires_ms,
                      GString *out)
{
    struct exposition page = {out, .is_complete = true};
    exposition_put_single(&page, "up", server_monitor_is_running(monitor),
                          "1 if the server is running.");
    exposition_begin(&page, "state", "1 for the state that the server is in.");
    for (enum monitored_state state = MONITOR_GONE; state <= MONITOR_UP; state++)
        exposition_put(&page, LABELS({"state", bytes_of(server_monitor_state_name(state))}),
                       monitor->state == state);
    if (!server_monitor_is_running(monitor))
        return; /* old figures would pass for new ones */
    exposition_put_single(&page, "scrape_admitted", is_admitted,
                          "0 if the scrape lacks the token it needs.");
    if (!is_admitted)
        return;
    put_traffic(&page, monitor);
    put_resources(&page, monitor);
    put_certificates(&page, monitor->metrics.certificate_expires_ms, own_expires_ms);
    put_replication(&page, &monitor->metrics);
    put_shard(&page, monitor);
    put_todos(&page, monitor);
    put_gates(&page, monitor);
    put_boards(&page, monitor);
    put_coupons(&page, monitor);
    put_events(&page, monitor);
    exposition_put_single(&page, "scrape_complete", page.is_complete,
                          "0 if kinds, boards, coupons or consumers could not be read just now.");
}
