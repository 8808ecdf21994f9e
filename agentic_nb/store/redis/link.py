"""The connection to Redis, with plain errors."""

import time
from collections.abc import Callable
from typing import TypeVar

from agentic_nb.errors import Problem, missing_extra
from agentic_nb.settings.schema import without_credentials
from agentic_nb.store.base import StoreError

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise missing_extra("AGENTIC_STORE=redis://…", "redis") from None

T = TypeVar("T")

PREFIX = "agentic:"
PATIENCE_SECONDS = 10.0
_SECONDS_TO_ANSWER = 5


class Link:
    def __init__(self, url: str) -> None:
        self.shown = without_credentials(url)
        try:
            self.client = redis.Redis.from_url(
                url,
                socket_timeout=_SECONDS_TO_ANSWER,
                socket_connect_timeout=_SECONDS_TO_ANSWER,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:  # Its message may quote the password.
            raise self.failure("that is no address", "Write redis://HOST:PORT/NUMBER.") from None
        self._down_since: float | None = None

    def ask(self, request: Callable[[], T], is_patient: bool = False) -> T:
        """A patient request waits out a short outage, and so must be safe to repeat."""
        while True:
            try:
                answer = request()
            except redis.AuthenticationError:
                remedy = "Give its password, as in redis://:<password>@<host>."
                raise self.failure("it refused the password", remedy) from None
            except (redis.ConnectionError, redis.TimeoutError) as error:
                self._down_since = self._down_since or time.monotonic()
                if not is_patient or time.monotonic() > self._down_since + PATIENCE_SECONDS:
                    raise self.failure(error, "Start it, or correct AGENTIC_STORE.") from None
                time.sleep(0.05)
            except (redis.RedisError, TypeError) as error:  # The second for an unknown ?option.
                remedy = "It must be Redis 6.2 or newer, no cluster, writable and not full."
                if "DB index" in str(error):
                    remedy = "End its address with a lower number. Most servers have 0 to 15."
                raise self.failure(error, remedy) from None
            else:
                self._down_since = None
                return answer

    def failure(self, reason: object, remedy: str) -> StoreError:
        return StoreError(
            Problem(f"{self.shown} can't be used: {str(reason).rstrip('.')}.", remedy)
        )
