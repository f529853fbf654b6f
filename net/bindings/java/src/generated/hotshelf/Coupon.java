// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;

/**
 * A coupon's definition and totals. These may be null: amount, percent, cap, minspend, data, perday, daystock, start,
 * end, valid, owner, stack.
 */
public record Coupon(String coupon, long stock, long issued, long left, long held, long used, boolean paused, String
        type, Long amount, BigDecimal percent, Long cap, Long minspend, String data, long peruser, Long perday, Long
        daystock, String zone, Instant start, Instant end, Duration valid, String onrefund, long priority, Duration
        keep, boolean allPaused, String owner, String audience, String stack) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Coupon of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Coupon(
                Decode.text(fields.get("coupon")),
                Decode.integer(fields.get("stock")),
                Decode.integer(fields.get("issued")),
                Decode.integer(fields.get("left")),
                Decode.integer(fields.get("held")),
                Decode.integer(fields.get("used")),
                Decode.bool(fields.get("paused")),
                Decode.text(fields.get("type")),
                Decode.integer(fields.get("amount")),
                Decode.decimal(fields.get("percent")),
                Decode.integer(fields.get("cap")),
                Decode.integer(fields.get("minspend")),
                Decode.text(fields.get("data")),
                Decode.integer(fields.get("peruser")),
                Decode.integer(fields.get("perday")),
                Decode.integer(fields.get("daystock")),
                Decode.text(fields.get("zone")),
                Decode.time(fields.get("start")),
                Decode.time(fields.get("end")),
                Decode.duration(fields.get("valid")),
                Decode.text(fields.get("onrefund")),
                Decode.integer(fields.get("priority")),
                Decode.duration(fields.get("keep")),
                Decode.bool(fields.get("all_paused")),
                Decode.text(fields.get("owner")),
                Decode.text(fields.get("audience")),
                Decode.text(fields.get("stack")));
    }
}
