// Made by net/bindings/generate. Do not edit.
package hotshelf;

/**
 * A command was refused, and has changed nothing, unless this is {@link Incomplete}.
 */
public abstract class Refusal extends HotshelfException {
    private static final long serialVersionUID = 1;

    Refusal(String message) {
        super(message);
    }

    /**
     * The first word of the message, such as SOLD_OUT.
     */
    public final String word() {
        return wordOf(getMessage());
    }

    private static String wordOf(String message) {
        return message.split("\\s", 2)[0];
    }

    static Refusal of(String message) {
        return switch (wordOf(message)) {
            case "INVALID" -> new Invalid(message);
            case "NOT_FOUND" -> new NotFound(message);
            case "CONFLICT" -> new Conflict(message);
            case "TOO_LARGE" -> new TooLarge(message);
            case "OOM" -> new OutOfMemory(message);
            case "TRYAGAIN" -> new TryAgain(message);
            case "OVERFLOW" -> new Overflow(message);
            case "NOT_STARTED" -> new NotStarted(message);
            case "ENDED" -> new Ended(message);
            case "USER_LIMIT" -> new UserLimit(message);
            case "USER_DAY_LIMIT" -> new UserDayLimit(message);
            case "SOLD_OUT" -> new SoldOut(message);
            case "DAY_SOLD_OUT" -> new DaySoldOut(message);
            case "NOPROTO" -> new NoProto(message);
            case "EXECABORT" -> new ExecAbort(message);
            case "WRONGPASS" -> new WrongPass(message);
            case "STALE" -> new Stale(message);
            case "GAP" -> new Gap(message);
            case "LATE" -> new Late(message);
            case "PAUSED" -> new Paused(message);
            case "HELD" -> new Held(message);
            case "USED" -> new Used(message);
            case "EXPIRED" -> new Expired(message);
            case "REFUNDED" -> new Refunded(message);
            case "NOAUTH" -> new NoAuth(message);
            case "NOPERM" -> new NoPerm(message);
            case "READONLY" -> new ReadOnly(message);
            case "LOADING" -> new Loading(message);
            case "MASTERDOWN" -> new MasterDown(message);
            case "BLOCKED" -> new Blocked(message);
            case "REVOKED" -> new Revoked(message);
            case "MOVED" -> new Moved(message);
            case "CROSSSLOT" -> new CrossSlot(message);
            case "CLUSTERDOWN" -> new ClusterDown(message);
            case "INCOMPLETE" -> new Incomplete(message);
            default -> new Err(message);
        };
    }

    /**
     * The refusal ERR.
     */
    public static final class Err extends Refusal {
        private static final long serialVersionUID = 1;

        Err(String message) {
            super(message);
        }
    }

    /**
     * The refusal INVALID.
     */
    public static final class Invalid extends Refusal {
        private static final long serialVersionUID = 1;

        Invalid(String message) {
            super(message);
        }
    }

    /**
     * The refusal NOT_FOUND.
     */
    public static final class NotFound extends Refusal {
        private static final long serialVersionUID = 1;

        NotFound(String message) {
            super(message);
        }
    }

    /**
     * The refusal CONFLICT.
     */
    public static final class Conflict extends Refusal {
        private static final long serialVersionUID = 1;

        Conflict(String message) {
            super(message);
        }
    }

    /**
     * The refusal TOO_LARGE.
     */
    public static final class TooLarge extends Refusal {
        private static final long serialVersionUID = 1;

        TooLarge(String message) {
            super(message);
        }
    }

    /**
     * The refusal OOM.
     */
    public static final class OutOfMemory extends Refusal {
        private static final long serialVersionUID = 1;

        OutOfMemory(String message) {
            super(message);
        }
    }

    /**
     * The refusal TRYAGAIN.
     */
    public static final class TryAgain extends Refusal {
        private static final long serialVersionUID = 1;

        TryAgain(String message) {
            super(message);
        }
    }

    /**
     * The refusal OVERFLOW.
     */
    public static final class Overflow extends Refusal {
        private static final long serialVersionUID = 1;

        Overflow(String message) {
            super(message);
        }
    }

    /**
     * The refusal NOT_STARTED.
     */
    public static final class NotStarted extends Refusal {
        private static final long serialVersionUID = 1;

        NotStarted(String message) {
            super(message);
        }
    }

    /**
     * The refusal ENDED.
     */
    public static final class Ended extends Refusal {
        private static final long serialVersionUID = 1;

        Ended(String message) {
            super(message);
        }
    }

    /**
     * The refusal USER_LIMIT.
     */
    public static final class UserLimit extends Refusal {
        private static final long serialVersionUID = 1;

        UserLimit(String message) {
            super(message);
        }
    }

    /**
     * The refusal USER_DAY_LIMIT.
     */
    public static final class UserDayLimit extends Refusal {
        private static final long serialVersionUID = 1;

        UserDayLimit(String message) {
            super(message);
        }
    }

    /**
     * The refusal SOLD_OUT.
     */
    public static final class SoldOut extends Refusal {
        private static final long serialVersionUID = 1;

        SoldOut(String message) {
            super(message);
        }
    }

    /**
     * The refusal DAY_SOLD_OUT.
     */
    public static final class DaySoldOut extends Refusal {
        private static final long serialVersionUID = 1;

        DaySoldOut(String message) {
            super(message);
        }
    }

    /**
     * The refusal NOPROTO.
     */
    public static final class NoProto extends Refusal {
        private static final long serialVersionUID = 1;

        NoProto(String message) {
            super(message);
        }
    }

    /**
     * The refusal EXECABORT.
     */
    public static final class ExecAbort extends Refusal {
        private static final long serialVersionUID = 1;

        ExecAbort(String message) {
            super(message);
        }
    }

    /**
     * The refusal WRONGPASS.
     */
    public static final class WrongPass extends Refusal {
        private static final long serialVersionUID = 1;

        WrongPass(String message) {
            super(message);
        }
    }

    /**
     * The refusal STALE.
     */
    public static final class Stale extends Refusal {
        private static final long serialVersionUID = 1;

        Stale(String message) {
            super(message);
        }
    }

    /**
     * The refusal GAP.
     */
    public static final class Gap extends Refusal {
        private static final long serialVersionUID = 1;

        Gap(String message) {
            super(message);
        }
    }

    /**
     * The refusal LATE.
     */
    public static final class Late extends Refusal {
        private static final long serialVersionUID = 1;

        Late(String message) {
            super(message);
        }
    }

    /**
     * The refusal PAUSED.
     */
    public static final class Paused extends Refusal {
        private static final long serialVersionUID = 1;

        Paused(String message) {
            super(message);
        }
    }

    /**
     * The refusal HELD.
     */
    public static final class Held extends Refusal {
        private static final long serialVersionUID = 1;

        Held(String message) {
            super(message);
        }
    }

    /**
     * The refusal USED.
     */
    public static final class Used extends Refusal {
        private static final long serialVersionUID = 1;

        Used(String message) {
            super(message);
        }
    }

    /**
     * The refusal EXPIRED.
     */
    public static final class Expired extends Refusal {
        private static final long serialVersionUID = 1;

        Expired(String message) {
            super(message);
        }
    }

    /**
     * The refusal REFUNDED.
     */
    public static final class Refunded extends Refusal {
        private static final long serialVersionUID = 1;

        Refunded(String message) {
            super(message);
        }
    }

    /**
     * The refusal NOAUTH.
     */
    public static final class NoAuth extends Refusal {
        private static final long serialVersionUID = 1;

        NoAuth(String message) {
            super(message);
        }
    }

    /**
     * The refusal NOPERM.
     */
    public static final class NoPerm extends Refusal {
        private static final long serialVersionUID = 1;

        NoPerm(String message) {
            super(message);
        }
    }

    /**
     * The refusal READONLY.
     */
    public static final class ReadOnly extends Refusal {
        private static final long serialVersionUID = 1;

        ReadOnly(String message) {
            super(message);
        }
    }

    /**
     * The refusal LOADING.
     */
    public static final class Loading extends Refusal {
        private static final long serialVersionUID = 1;

        Loading(String message) {
            super(message);
        }
    }

    /**
     * The refusal MASTERDOWN.
     */
    public static final class MasterDown extends Refusal {
        private static final long serialVersionUID = 1;

        MasterDown(String message) {
            super(message);
        }
    }

    /**
     * The refusal BLOCKED.
     */
    public static final class Blocked extends Refusal {
        private static final long serialVersionUID = 1;

        Blocked(String message) {
            super(message);
        }
    }

    /**
     * The refusal REVOKED.
     */
    public static final class Revoked extends Refusal {
        private static final long serialVersionUID = 1;

        Revoked(String message) {
            super(message);
        }
    }

    /**
     * The refusal MOVED.
     */
    public static final class Moved extends Refusal {
        private static final long serialVersionUID = 1;

        Moved(String message) {
            super(message);
        }
    }

    /**
     * The refusal CROSSSLOT.
     */
    public static final class CrossSlot extends Refusal {
        private static final long serialVersionUID = 1;

        CrossSlot(String message) {
            super(message);
        }
    }

    /**
     * The refusal CLUSTERDOWN.
     */
    public static final class ClusterDown extends Refusal {
        private static final long serialVersionUID = 1;

        ClusterDown(String message) {
            super(message);
        }
    }

    /**
     * The refusal INCOMPLETE.
     */
    public static final class Incomplete extends Refusal {
        private static final long serialVersionUID = 1;

        Incomplete(String message) {
            super(message);
        }
    }
}
