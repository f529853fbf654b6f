package shop;

import hotshelf.Discount;
import hotshelf.Grant;
import hotshelf.Hotshelf;
import hotshelf.Line;
import hotshelf.Price;
import hotshelf.Refusal;
import hotshelf.Todo;
import hotshelf.UnavailableException;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Each request is safe to send again. A real shop would take the user from a login, and prices from its catalog. */
@RestController
@RequestMapping("/users/{user}")
class Checkout {
    private final Hotshelf shelf;

    record Cart(String store, List<Line> lines) {
        Cart {
            if (store == null || lines == null || lines.stream().anyMatch(line -> line.product() == null)) {
                throw new IllegalArgumentException("a cart needs a store, and lines with products");
            }
        }
    }

    record Bill(long toPay, List<Long> grants) {
    }

    Checkout(Hotshelf shelf) {
        this.shelf = shelf;
    }

    /** The todos that stop an action. They are read from shared memory. */
    @GetMapping("/gate/{action}")
    List<Todo> gate(@PathVariable String user, @PathVariable String action) {
        return shelf.todoGate(user, action);
    }

    /** Prices the cart, and holds its coupons. If the order is never paid, the hold lapses. */
    @PostMapping("/orders/{order}")
    Bill order(@PathVariable String user, @PathVariable String order, @RequestBody Cart cart) {
        if (!shelf.todoGate(user, "checkout").isEmpty()) {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN, "a todo blocks the checkout");
        }
        Price price = shelf.couponPrice(user, cart.store(), cart.lines(), with -> with.order(order));
        List<Long> grants = price.grants().stream().map(Discount::grant).toList();
        if (!grants.isEmpty()) {
            shelf.couponHold(user, order, grants);
        }
        return new Bill(cart.lines().stream().mapToLong(Line::money).sum() - price.discount(), grants);
    }

    /** Uses up the bill's grants, once it has been paid. */
    @PostMapping("/orders/{order}/payment")
    List<Grant> paid(@PathVariable String user, @PathVariable String order, @RequestBody List<Long> grants) {
        return grants.isEmpty() ? List.of() : shelf.couponUse(user, order, grants);
    }

    @ExceptionHandler
    ProblemDetail refused(Refusal refusal) {
        HttpStatus status = refusal instanceof Refusal.Invalid ? HttpStatus.BAD_REQUEST : HttpStatus.CONFLICT;
        return ProblemDetail.forStatusAndDetail(status, refusal.getMessage());
    }

    @ExceptionHandler(UnavailableException.class)
    ProblemDetail unavailable() {
        return ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, "send the request again");
    }
}
