/* `hotshelf kafka in`. While the server applies one round of messages, the next is translated. */
#include "net/connectors/kafka/consumer.h"
#include "net/connectors/kafka/offsets.h"
#include "net/io/time.h"

#define IDLE_WAIT_MS 100

/* Reading the offsets also shows that one has been moved, or lost in a failover, with no traffic.
 */
static void compare_offsets(struct consumer *consumer)
{
    sink_receive(consumer->sink, 0);
    enum offsets_outcome offsets = offsets_read(consumer->sink);
    if (offsets == OFFSETS_MOVED) {
        cli_error(CLI_OK, "an offset in the server has moved, so reading starts again from there");
        consumer->must_rejoin = true;
    } else if (offsets == OFFSETS_KNOWN && !sink_has_work(consumer->sink)) {
        trouble_end(&consumer->connector->trouble);
    }
}

int kafka_in(struct connector *connector)
{
    connector->metrics.is_inbound = true;
    struct sink sink;
    sink_open(&sink, connector);
    struct consumer consumer;
    consumer_open(&consumer, &sink);
    connector_open(connector);
    consumer_join(&consumer);
    for (int64_t tick_ms = 0; connector_goes_on(connector);) {
        bool has_work = sink_has_work(&sink);
        connector_metrics_note_work(&connector->metrics,
                                    has_work || connector->trouble.pause_ms > 0, false);
        size_t fetched = consumer_fetch(&consumer, has_work ? 0 : IDLE_WAIT_MS);
        size_t sent = sink_send(&sink);
        sink_receive(&sink, fetched > 0 ? sent : 0);
        bool is_tick = time_steady_ms() >= tick_ms;
        if (is_tick || sink.is_in_doubt)
            compare_offsets(&consumer);
        if (is_tick) {
            consumer_report(&consumer);
            tick_ms = time_steady_ms() + CONNECTOR_TICK_MS;
        }
        if (consumer.must_rejoin && connector_goes_on(connector))
            consumer_rejoin(&consumer);
    }
    consumer_close(&consumer);
    sink_close(&sink);
    return connector->status;
}
