// Made by net/bindings/generate. Do not edit.
package hotshelf;

/**
 * An argument of several values.
 *
 * @param producer Names the sender, so that a record which is sent twice counts once. A board may have 10,000
 * producers. Default: no check for replays.
 * @param n The record's sequence number. One that is no higher than the producer's last changes nothing, and gets a
 * null reply. Default: no check for replays.
 */
public record Seq(String producer, long n) {
    Object[] words() {
        return new Object[] {producer, n};
    }
}
