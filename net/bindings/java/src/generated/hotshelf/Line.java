// Made by net/bindings/generate. Do not edit.
package hotshelf;

/**
 * An argument of several values.
 *
 * @param product The line's product.
 * @param money The line's total, in minor units.
 */
public record Line(String product, long money) {
    Object[] words() {
        return new Object[] {product, money};
    }
}
