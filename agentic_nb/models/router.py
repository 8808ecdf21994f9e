"""Which model a call tries next, how long it waits first, and when it gives up.

A call stays with a model for a few tries, then goes to the next, and round again. It passes over
one whose breaker is open, or that has asked for a long wait, while any other is left.
"""

import asyncio
import random
from collections.abc import Sequence
from time import monotonic

from agentic_nb.errors import Severity, StepFailure
from agentic_nb.models.faults import Fault, Kind
from agentic_nb.models.route import Route

FIRST_DELAY = 0.25
LONGEST_DELAY = 30.0
# How long one call puts up with failures. A model that has answered in this run has earned more.
PATIENCE = 120.0
FIRST_PATIENCE = {Kind.DOWN: 5.0, Kind.SILENT: 5.0, Kind.UNREACHABLE: 1.0}

_PASSING = (Kind.BUSY, *FIRST_PATIENCE)
_TRIES_IN_A_ROW = 4
_LONG_PAUSE = 10.0
_ITEMS_TO_CONDEMN = 3
_POLL_SECONDS = 0.02


class Standing:
    """How one route has served one step, over all of its items."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.in_flight = 0
        self._failed_items: set[str] = set()  # Since the last success.
        self._fault: Fault | None = None

    @property
    def is_in_doubt(self) -> bool:
        return len(self._failed_items) >= _ITEMS_TO_CONDEMN

    @property
    def condemned_by(self) -> Fault | None:
        """Rejections outrun replies, so no verdict is given while a call could still succeed."""
        if self.route.barred or not self.is_in_doubt or self.in_flight:
            return self.route.barred
        return self._fault

    def succeeded(self) -> None:
        self._failed_items.clear()

    def failed_for_good(self, item: str, fault: Fault) -> None:
        self._failed_items.add(item)
        self._fault = fault


class Lead:
    """One call's dealings with one route."""

    fault: Fault | None = None
    tries = 0
    is_dropped = False
    is_last_resort = False
    not_before = 0.0
    first_failure = 0.0

    def __init__(self, standing: Standing) -> None:
        self.standing = standing
        self.route = standing.route

    @property
    def is_left(self) -> bool:
        return not (self.is_dropped or self.standing.condemned_by)

    @property
    def reason(self) -> str:
        """Why it gave no reply."""
        fault = self.fault if self.is_dropped else self.standing.condemned_by or self.fault
        if fault is None:
            is_open = self.route.breaker.is_open
            return f"{self.route.label} {self.route.breaker.last_failure if is_open else 'is busy'}"
        told = fault.told_of(self.route.label)
        return f"{told} Tried {self.tries} times." if self.tries > 1 else told


class Search:
    """One call's way through a chain."""

    def __init__(self, chain: Sequence[Standing], item: str, retries: int) -> None:
        self._leads = [Lead(standing) for standing in chain]
        self._item = item
        self._retries = retries

    async def next(self) -> Lead:
        """The lead to try now. Raises once there is none."""
        while lead := self.best():
            wait = lead.not_before - monotonic()
            if not lead.route.breaker.would_admit(lead.is_last_resort):
                self._wait_for_probe(lead)
            elif wait <= 0 and not lead.standing.is_in_doubt:
                return lead
            await asyncio.sleep(max(wait, _POLL_SECONDS))
        raise self._exhausted()

    def best(self) -> Lead | None:
        leads = [lead for lead in self._leads if lead.is_left]
        if not leads:
            return None
        usable = [lead for lead in leads if _is_usable(lead.route)] if leads[1:] else []
        lead = min(usable or leads, key=self._rank) if leads[1:] else leads[0]
        lead.is_last_resort = not usable
        return lead

    def failed(self, lead: Lead, fault: Fault) -> None:
        if fault.kind is Kind.REFUSED:
            raise StepFailure(fault.told_of(lead.route.label), Severity.FINAL)
        lead.tries += 1
        self._note(lead, fault)
        delay = min(FIRST_DELAY * 2 ** min(lead.tries - 1, 20), LONGEST_DELAY)
        lead.not_before = monotonic() + max(fault.wait, delay * random.uniform(0.5, 1.5))
        if fault.kind is Kind.BARRED:
            lead.route.barred = fault
        if fault.kind not in _PASSING or lead.tries > self._retries or _is_overdue(lead):
            self._drop(lead, fault)

    def passed_over(self, answering: Lead) -> str | None:
        """Why the first choice of model did not answer, if it didn't."""
        first = self._leads[0]
        return None if first.route.name == answering.route.name else first.reason

    def _rank(self, lead: Lead) -> tuple[int, int, bool, int]:
        """Endpoints of one model take turns before another model gets one."""
        twins = [other for other in self._leads if other.route.name == lead.route.name]
        is_absent = lead.fault and lead.fault.kind in (Kind.UNREACHABLE, Kind.SILENT)
        rounds = lead.tries if is_absent else lead.tries // _TRIES_IN_A_ROW
        is_crowded = lead.route.throttle.is_crowded
        is_blocked = not lead.route.breaker.would_admit(is_last_resort=True)
        return rounds + is_blocked, self._leads.index(twins[0]), is_crowded, lead.tries

    def _wait_for_probe(self, lead: Lead) -> None:
        fault = lead.fault
        if fault is None or fault.kind is Kind.BUSY:
            fault = Fault(Kind.DOWN, lead.route.breaker.last_failure)
        self._note(lead, fault)
        if _is_overdue(lead):
            self._drop(lead, fault)

    @staticmethod
    def _note(lead: Lead, fault: Fault) -> None:
        if lead.fault is None:
            lead.first_failure = monotonic()
        lead.fault = fault

    def _drop(self, lead: Lead, fault: Fault) -> None:
        lead.is_dropped = True
        if fault.kind is not Kind.UNFIT:
            lead.standing.failed_for_good(self._item, fault)

    def _exhausted(self) -> StepFailure:
        reasons = [lead.reason for lead in self._leads]
        message = "\n- ".join(["No model answered.", *reasons]) if reasons[1:] else reasons[0]
        if all(lead.standing.condemned_by for lead in self._leads):
            return StepFailure(message, Severity.FATAL)
        may_pass = any(lead.fault and lead.fault.kind in _PASSING for lead in self._leads)
        return StepFailure(message, Severity.PASSING if may_pass else Severity.FINAL)


def _is_usable(route: Route) -> bool:
    is_resting = route.throttle.allowance.pause_left > _LONG_PAUSE
    return not is_resting and route.breaker.would_admit(is_last_resort=False)


def _is_overdue(lead: Lead) -> bool:
    if lead.fault is None or lead.fault.kind is Kind.BUSY:  # Its time may have gone on queuing.
        return False
    patience = PATIENCE if lead.route.has_answered else FIRST_PATIENCE[lead.fault.kind]
    return monotonic() > lead.first_failure + max(patience, lead.fault.wait * 2)
