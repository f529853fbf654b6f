"""Todos, leaderboards and coupons in shared memory. Start with attach() or connect(); docs/python.md is the manual."""
from ._batch import Batch as Batch
from ._client import Client as Client
from ._client import Session as Session
from ._generated.records import *  # noqa: F403
from ._generated.refusals import *  # noqa: F403
from ._loops import ConsumedEvent as ConsumedEvent
from ._loops import Desired as Desired
from ._loops import Reconciled as Reconciled
from ._open import attach as attach
from ._open import connect as connect
from ._pending import Pending as Pending
from .errors import *  # noqa: F403
