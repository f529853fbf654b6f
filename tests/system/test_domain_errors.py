"""Refusals of the todo and coupon commands say what to do next."""
import pytest
from binary_client import Refusal

NOW = "1790000000000 (2026-09-21T14:13:20Z)"
SECONDS = "1798000000 (1970-01-21T19:26:40Z)"
LATER = "1798000000000 (2026-12-23T04:26:40Z)"
HINT = "; the number looks like seconds, but times are in milliseconds"
STORES = "STORES takes ALL or a count first, as in STORES 2 north south"
PRODUCTS = "PRODUCTS takes ALL or a count first, as in PRODUCTS 2 milk butter"


@pytest.fixture
def ask(start):
    """Runs the lines, of which all but the last must succeed, and gives the last reply."""
    client = start("--clock", "manual").binary()

    def run(*lines):
        *earlier, last = [client(*line.split()) for line in lines]
        assert not any(isinstance(reply, Refusal) for reply in earlier), earlier
        return last

    assert run("CLOCK.SET 1790000000000", "TODO.DEFINE k TTL 1s", "COUPON.DEFINE c STOCK 9 AMOUNT 5 KEEP 1h") == "OK"
    return run


def test_a_deadline_in_seconds_is_shown_as_a_date_with_a_hint(ask):
    past = Refusal("INVALID", f"the deadline {SECONDS} is not after now, {NOW}{HINT}")
    assert ask("TODO.ADD u k a DUE 1798000000") == past
    assert ask("TODO.ADD u k a", "TODO.UPDATE u k a DUE 1798000000") == past
    assert ask("TODO.ADD u k b START 1797999000") == past
    assert ask("TODO.PUT u k b START 1798000000000 DUE 1798000000") == Refusal(
        "INVALID", f"the deadline {SECONDS} of todo 'b' is before its START, {LATER}{HINT}")


def test_a_deadline_that_is_merely_past_gets_no_hint(ask):
    assert ask("TODO.ADD u k a DUE 1790000000000") == Refusal("INVALID", f"the deadline {NOW} is not after now, {NOW}")


def test_an_end_in_seconds_is_shown_as_a_date_with_a_hint(ask):
    assert ask("COUPON.DEFINE d STOCK 1 AMOUNT 5 START 1798000000000 END 1798000000") == Refusal(
        "INVALID", f"END {SECONDS} is not after START {LATER}{HINT}")
    assert ask("COUPON.DEFINE d STOCK 1 AMOUNT 5 END 1798000000", "COUPON.CLAIM d u") == Refusal(
        "ENDED", f"coupon 'd' ended at {SECONDS}{HINT}")


def test_other_coupon_refusals_show_their_times_as_dates(ask):
    assert ask("COUPON.DEFINE d STOCK 1 AMOUNT 5 START 1798000000000", "COUPON.CLAIM d u") == Refusal(
        "NOT_STARTED", f"coupon 'd' starts at {LATER}")
    ask("COUPON.DEFINE d STOCK 1 AMOUNT 5 END 1798000000000 KEEP 1s")
    assert ask("COUPON.CLAIM d u", "COUPON.HOLD u o FOR 8000000s GRANTS 1", "COUPON.USE u other GRANTS 1") == Refusal(
        "HELD", f"grant 1 is held by order 'o' until {LATER}")
    assert ask("CLOCK.SET 1798000000000", "COUPON.USE u o GRANTS 1") == Refusal(
        "EXPIRED", f"grant 1 expired at {LATER}")
    assert ask("COUPON.DROP d") == Refusal(
        "CONFLICT", "wallets keep grants of 'd' until 1798000001000 (2026-12-23T04:26:41Z)")


def test_a_scope_with_a_missing_or_wrong_count_gets_an_example(ask):
    for lists, message in {
        "STORES s1 s2": STORES,
        "STORES -1 s1": STORES,
        "STORES ALL PRODUCTS p1 p2": PRODUCTS,
        "STORES ALL PRODUCTS": PRODUCTS,
        "STORES 101 102 103": f"the count is 101 stores, but 2 values follow; {STORES}",
        "STORES ALL PRODUCTS 1 p1 p2": f"argument 7 should be STORES or PRODUCTS; is a count too low? {PRODUCTS}",
    }.items():
        assert ask(f"COUPON.SCOPE c {lists}") == Refusal("INVALID", message), lists


def test_a_grant_past_its_keep_is_said_to_be_perhaps_forgotten(ask):
    assert ask("COUPON.CLAIM c u", "COUPON.USE u o GRANTS 1", "CLOCK.SET 1790003600000") == "OK"
    for verb in ["REFUND", "RELEASE", "USE", "HOLD"]:
        refusal = ask(f"COUPON.{verb} u o GRANTS 1")
        assert refusal.word == "NOT_FOUND"
        assert "may have been forgotten because its coupon's KEEP has passed" in refusal.message
    assert ask("COUPON.REFUND u o GRANTS 2") == Refusal("NOT_FOUND", "user 'u' has no grant 2")


@pytest.mark.parametrize("take, undo", [("USE", "REFUND"), ("HOLD", "RELEASE")])
def test_undoing_says_of_each_grant_whether_it_changed(ask, take, undo):
    def changed(order):
        return [grant["changed"] for grant in ask(f"COUPON.{undo} u {order} GRANTS 1 2")]

    ask("COUPON.DEFINE c STOCK 9 AMOUNT 5 PERUSER 2", "COUPON.GIVE c USERS u u", f"COUPON.{take} u o GRANTS 1")
    assert changed("mistyped") == [0, 0]
    assert changed("o") == [1, 0]
    assert changed("o") == [0, 0]
