// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * A topic's events and consumers. These may be null: oldest, tenants, diskEvents, diskBytes.
 */
public record Topic(Long oldest, long newest, Map<String, Long> consumers, Map<String, Long> lag, long total, long kept,
        Map<String, TenantConsumers> tenants, Long diskEvents, Long diskBytes) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Topic of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Topic(
                Decode.integer(fields.get("oldest")),
                Decode.integer(fields.get("newest")),
                Decode.map(fields.get("consumers"), item1 -> Decode.integer(item1)),
                Decode.map(fields.get("lag"), item1 -> Decode.integer(item1)),
                Decode.integer(fields.get("total")),
                Decode.integer(fields.get("kept")),
                Decode.map(fields.get("tenants"), item1 -> TenantConsumers.of(item1)),
                Decode.integer(fields.get("disk_events")),
                Decode.integer(fields.get("disk_bytes")));
    }
}
