"""What the settings in force come to."""

from agentic_nb.guard.redaction import Redactor
from agentic_nb.guard.sanitizer import Sanitizer, Screened
from agentic_nb.models.chains import default_chain
from agentic_nb.settings.loading import load_settings


def default_model() -> str | None:
    """The models that the settings offer, as a value for `model:`, or None if there are none."""
    return default_chain(load_settings())


def sanitize(text: str) -> Screened:
    """What the sanitizer makes of a text under the settings in force."""
    settings, keys = load_settings(), Redactor()
    keys.add_keys(settings.variables.keys_at_hand())
    return Sanitizer(settings.values.sanitizer, keys.surely)(text)
