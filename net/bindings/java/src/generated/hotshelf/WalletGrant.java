// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.Map;

/**
 * A grant, with its coupon's terms. These may be null: expires, order, ended, amount, percent, cap, minspend, data.
 */
public record WalletGrant(long id, String coupon, String user, String state, Instant claimed, Instant expires, String
        order, Instant ended, String type, Long amount, BigDecimal percent, Long cap, Long minspend, String data) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static WalletGrant of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new WalletGrant(
                Decode.integer(fields.get("id")),
                Decode.text(fields.get("coupon")),
                Decode.text(fields.get("user")),
                Decode.text(fields.get("state")),
                Decode.time(fields.get("claimed")),
                Decode.time(fields.get("expires")),
                Decode.text(fields.get("order")),
                Decode.time(fields.get("ended")),
                Decode.text(fields.get("type")),
                Decode.integer(fields.get("amount")),
                Decode.decimal(fields.get("percent")),
                Decode.integer(fields.get("cap")),
                Decode.integer(fields.get("minspend")),
                Decode.text(fields.get("data")));
    }
}
