"""Our place in IPython's completer."""

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)


@context_matcher(priority=100, identifier="agentic_nb")  # type: ignore[untyped-decorator]
def match_in_workflow(context: CompletionContext) -> SimpleMatcherResult:
    if "%%workflow" not in (text := context.full_text):
        return {"completions": []}
    from agentic_nb.notebook.completing import complete

    before = "\n".join([*text.split("\n")[: context.cursor_line], context.text_until_cursor])
    if (found := complete(before, text[len(before) :])) is None:
        return {"completions": []}
    word, offers = found
    # With none at all, IPython would go on to offer Python's names.
    completions = [SimpleCompletion(name, type=kind) for name, kind in offers.items()]
    return {
        "completions": completions or [SimpleCompletion(word, type="text")],
        "matched_fragment": word,
        "suppress": True,
        "ordered": True,
    }
