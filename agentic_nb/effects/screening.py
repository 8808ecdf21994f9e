"""Passes text through the sanitizer before a model reads it."""

from agentic_nb.effects.consent import Consent
from agentic_nb.engine.call import Call
from agentic_nb.errors import Forbidden
from agentic_nb.events.kinds import Flagged
from agentic_nb.guard.detectors import INJECTION
from agentic_nb.guard.sanitizer import Sanitizer
from agentic_nb.threads import start_in_thread

_LONGEST_ON_THE_LOOP = 200_000


class Screen:
    def __init__(self, sanitizer: Sanitizer, consent: Consent, is_offline: bool) -> None:
        self._sanitize = sanitizer
        self._consent = consent
        self._is_offline = is_offline  # Then nothing is sent, so there is nothing to ask.

    async def __call__(self, call: Call, text: str, source: str, authored: str = "") -> str:
        """What the model may read of `text`. Raises `Forbidden` if that is nothing."""
        if len(text) > _LONGEST_ON_THE_LOOP:
            screened = await start_in_thread(lambda: self._sanitize(text, authored)).result()
        else:
            screened = self._sanitize(text, authored)
        if not screened.findings:
            return screened.text
        call.execution.emit(Flagged(call.path, call.index, source, screened.findings))
        if any(finding.category == INJECTION for finding in screened.findings):
            self._consent.withdraw(call)
        if screened.verdict == "blocked":
            causes = ", ".join(f.name for f in screened.findings if f.action == "block")
            raise Forbidden(
                f"The sanitizer blocked {source}: {causes}. See [sanitizer] in the settings."
            )
        if screened.verdict == "needs approval" and not self._is_offline:
            causes = ", ".join(f.name for f in screened.findings if f.action == "ask")
            question = f"Send {source} to the model, although it has {causes}?"
            remedy = "Headless, have the sanitizer flag, redact or block it."
            decision = await self._consent.ask(call, question, {"text": screened.text}, remedy)
            if not decision.approved:
                raise Forbidden(f"Sending {source} to the model was {decision}.")
        return screened.text
