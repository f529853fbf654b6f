// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Duration;

/**
 * An argument of several values.
 *
 * @param duration How long a value counts, such as 24h. It must be 1 to 120 whole steps.
 * @param step How often old values leave the window, such as 1h.
 */
public record Window(Duration duration, Duration step) {
    Object[] words() {
        return new Object[] {duration, step};
    }
}
