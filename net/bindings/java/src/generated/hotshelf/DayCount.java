// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Instant;

/**
 * An argument of several values.
 *
 * @param time A time in the day of the latest claims. Default: none of them was made today.
 * @param n How many of them were made on that day.
 */
public record DayCount(Instant time, long n) {
    Object[] words() {
        return new Object[] {time, n};
    }
}
