// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.Map;

/**
 * What a user's grants take off a cart together.
 */
public record Price(long discount, List<Discount> grants, List<UnusedGrant> unused) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Price of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Price(
                Decode.integer(fields.get("discount")),
                Decode.list(fields.get("grants"), item1 -> Discount.of(item1)),
                Decode.list(fields.get("unused"), item1 -> UnusedGrant.of(item1)));
    }
}
