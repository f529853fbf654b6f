"""Which variants of a test ./dev test leaves to ./dev test-all, and which cannot run in a sanitized build."""
import pytest
from servers import IS_SANITIZED

measures_memory = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer reserves terabytes, and keeps freed memory")


def first_is_quick(first, *others):
    return [first, *(pytest.param(*(other if isinstance(other, tuple) else [other]), marks=pytest.mark.thorough)
                     for other in others)]
