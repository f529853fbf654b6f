// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * What one user was given: the status is ok, or the word that refused that user. These may be null: grant.
 */
public record Gift(String user, String status, Long grant) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Gift of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Gift(
                Decode.text(fields.get("user")),
                Decode.text(fields.get("status")),
                Decode.integer(fields.get("grant")));
    }
}
