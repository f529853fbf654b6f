// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * Another tenant's consumers of a topic.
 */
public record TenantConsumers(Map<String, Long> consumers, Map<String, Long> lag) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static TenantConsumers of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new TenantConsumers(
                Decode.map(fields.get("consumers"), item1 -> Decode.integer(item1)),
                Decode.map(fields.get("lag"), item1 -> Decode.integer(item1)));
    }
}
