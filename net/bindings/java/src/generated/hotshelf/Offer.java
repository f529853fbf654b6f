// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.Map;

/**
 * A coupon on a store's page. The status is ok, or the word that would refuse this user's claim. These may be null:
 * amount, percent, cap, minspend, end, data.
 */
public record Offer(String coupon, String type, Long amount, BigDecimal percent, Long cap, Long minspend, Instant end,
        String data, long left, String status, long owned) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Offer of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Offer(
                Decode.text(fields.get("coupon")),
                Decode.text(fields.get("type")),
                Decode.integer(fields.get("amount")),
                Decode.decimal(fields.get("percent")),
                Decode.integer(fields.get("cap")),
                Decode.integer(fields.get("minspend")),
                Decode.time(fields.get("end")),
                Decode.text(fields.get("data")),
                Decode.integer(fields.get("left")),
                Decode.text(fields.get("status")),
                Decode.integer(fields.get("owned")));
    }
}
