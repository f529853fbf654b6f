"""Which variants of a test ./dev test leaves to ./dev test-all."""
import pytest


def first_is_quick(first, *others):
    return [first, *(pytest.param(*(other if isinstance(other, tuple) else [other]), marks=pytest.mark.thorough)
                     for other in others)]
