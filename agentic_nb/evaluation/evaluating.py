"""`evaluate`: checks everything, runs the cases, has them judged, and holds them to thresholds."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Unpack, cast

from agentic_nb import host
from agentic_nb.errors import suggest
from agentic_nb.evaluation import thresholds
from agentic_nb.evaluation.cases import Cases
from agentic_nb.evaluation.judging import judging_workflow, require_judge
from agentic_nb.evaluation.options import EvaluationOptions, Execute, check_options, refuse
from agentic_nb.evaluation.results import Evaluation
from agentic_nb.evaluation.scored import Scored
from agentic_nb.evaluation.scoring import Scoring
from agentic_nb.evaluation.trials import Experiment, steps_in_order, trial_of
from agentic_nb.evaluation.variants import BASELINE, Variant, variants_of
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Usage
from agentic_nb.runtime.blocking import run_blocking, stay_interruptible
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.options import Options
from agentic_nb.runtime.run import Run, RunFailed
from agentic_nb.runtime.workflow import Workflow, load
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import shorten

Target = Workflow | str | os.PathLike[str]

_CONCURRENCY = 16


def evaluate(
    workflow: Target, dataset: Any, *, check: bool = True, **options: Unpack[EvaluationOptions]
) -> Evaluation:
    """Runs a workflow over a table of cases, and scores its outputs.

    Raises `EvaluationFailed` if it misses a threshold, unless `check` is off.
    """
    return run_blocking(aevaluate(workflow, dataset, check=check, **options))


async def aevaluate(
    workflow: Target, dataset: Any, *, check: bool = True, **options: Unpack[EvaluationOptions]
) -> Evaluation:
    """Like `evaluate`, on the current loop."""

    async def execute(run: LiveRun) -> None:
        Workflow.present(run)
        with stay_interruptible():
            await run.execute()

    evaluation = await carry_out(workflow, dataset, options, host.notebook_namespace(), execute)
    if check and evaluation.breaches and host.kernel():
        from IPython.display import display

        display(evaluation)  # The error leaves nothing for the cell to show.
    return evaluation.check() if check else evaluation


async def carry_out(
    target: Target,
    dataset: Any,
    options: EvaluationOptions,
    namespace: Mapping[str, Any],
    execute: Execute,
) -> Evaluation:
    check_options(options)
    workflow = target if isinstance(target, Workflow) else load(target, namespace)
    cases = Cases(dataset, options.get("sample"))
    variants = variants_of(workflow.definition, options.get("variants") or {})
    columns, constants = options.get("columns") or {}, options.get("inputs") or {}
    experiment = Experiment(variants, cases, columns, constants)
    scoring = Scoring(experiment, options, {**workflow.definition.source.namespace, **namespace})
    keys = cache(lambda: _case_keys(experiment, scoring))
    stored = None
    if against := options.get("against"):
        scorers = [scorer.settings for scorer in scoring.counted.values()]
        stored = thresholds.StoredBaseline.read(Path(against).expanduser(), scorers, keys())
    if not (options.get("replay") or load_settings().values.replay):
        for docket in scoring.dockets:
            require_judge(docket.scorer, options.get("judge"))

    run = await _run_cases(experiment, options, execute)
    trials = {variant.name: list(experiment.trials(run, variant)) for variant in variants}
    for variant in variants:
        await scoring.score(variant, trials[variant.name], run.subject.redact)
    judging = await _run_judges(workflow.name, scoring, run, options, execute)

    scored: dict[str, Scored] = {}
    for variant in variants:
        is_placeholder = run.steps[variant.name].placeholder or bool(
            judging and judging.placeholder
        )
        baseline = next(iter(scored.values()), None)
        is_placeholder |= any(s.placeholder for t in trials[variant.name] for s in t.steps.values())
        scored[variant.name] = Scored(
            variant, trials[variant.name], scoring.counted, scoring.rubric, is_placeholder, baseline
        )
    breaches = [b for s in scored.values() for b in thresholds.breaches(s, options, cases.labels)]
    notices = [*_notices(scored), *scoring.notices()]
    if stored:
        most = options.get("max_drop") or 0
        drops = (
            thresholds.regression(s, stored, keys(), cases.labels, most) for s in scored.values()
        )
        breaches += filter(None, drops)
        if new := sum(key not in stored.cases for key in keys()):
            notices.append(f"The stored baseline lacks {new:,} of these cases.")
    hidden = run.subject.text
    notices, breaches = [*map(hidden, notices)], [*map(hidden, breaches)]
    held_to = thresholds.in_words(options)
    evaluation = Evaluation(scored, cases, run, judging, notices, breaches, keys, held_to)
    if Workflow.overseer:
        Workflow.overseer.scored(run, evaluation.headlines(), evaluation.remarks())
    return evaluation


async def grade(run: Run, judge: str | None, execute: Execute) -> Evaluation:
    """A run that has ended, by its workflow's `evaluation` block. Judges' replies are cached."""
    definition, cases = run.subject.definition, Cases([{"(run)": run.id}], None)
    if definition.rubric is None:
        refuse(f"{definition.name} gets no grade.", "Give it an `evaluation` block.")
    variant = Variant(BASELINE, definition, {})
    scoring = Scoring(Experiment([variant], cases, {}, run.inputs), {}, {})
    for docket in scoring.dockets:
        require_judge(docket.scorer, judge)
    trials = [trial_of(steps_in_order(definition), run.steps, run.state.outcome, 0, 0)]
    await scoring.score(variant, trials, run.subject.redact)
    judging = await _run_judges(run.name, scoring, run, {"judge": judge, "cache": True}, execute)
    is_placeholder = run.placeholder or bool(judging and judging.placeholder)
    scored = {BASELINE: Scored(variant, trials, {}, definition.rubric, is_placeholder, None)}
    return Evaluation(
        scored, cases, run, judging, [*_notices(scored), *scoring.notices()], [], list
    )


async def _run_cases(experiment: Experiment, options: EvaluationOptions, execute: Execute) -> Run:
    concurrency, budget = options.get("concurrency") or _CONCURRENCY, _budget(options, Usage())
    workflow, inputs = experiment.workflow(
        int(options.get("repeats") or 1), int(concurrency), budget
    )
    gates = [path for path, _ in workflow.definition.gates()]
    named = options.get("approve") or ()
    approve: list[str] = []
    for name in named.split(",") if isinstance(named, str) else named:
        paths = [path for path in gates if path.partition("/")[2] == name.strip()]
        if not paths:
            known = dict.fromkeys(path.partition("/")[2] for path in gates)
            refuse(f'There is no gate "{name}".', suggest(name, known))
        approve += paths
    flags: Options = {**_flags(options), "approve": approve, "resume": options.get("resume")}
    run = workflow.prepare(inputs, **flags)
    run.remember_failures()
    await execute(run)
    return _finished(run, run)


async def _run_judges(
    name: str, scoring: Scoring, cases: Run, options: EvaluationOptions, execute: Execute
) -> Run | None:
    if not any(docket.prompts for docket in scoring.dockets):
        return None
    concurrency, budget = options.get("concurrency") or _CONCURRENCY, _budget(options, cases.usage)
    workflow, inputs = judging_workflow(
        name, scoring.dockets, options.get("judge"), int(concurrency), budget
    )
    flags = _flags(options)
    flags["live_on_miss"] = bool(options.get("replay") and options.get("live_on_miss"))
    await execute(run := workflow.prepare(inputs, **flags))
    scoring.take_marks(_finished(run, cases))
    return run


def _flags(options: Mapping[str, Any]) -> Options:
    return cast(Options, {n: options.get(n) for n in ("fresh", "cache", "replay", "live_on_miss")})


def _finished(run: Run, cases: Run) -> Run:
    """Cases that were never tried, for want of a key or a budget, say nothing of the workflow."""
    if run.status is not SUCCEEDED:
        raise RunFailed(run, f"evaluate again, with --resume {cases.id} or resume='{cases.id}'")
    return run


def _budget(options: EvaluationOptions, spent: Usage) -> dict[str, Any] | None:
    """What is left of it."""
    if (given := options.get("budget")) is None:
        return None
    caps = dict(given) if isinstance(given, Mapping) else {"usd": given}
    used = {"usd": spent.known_cost, "tokens": spent.tokens, "calls": spent.calls}
    return caps | {n: max(0, caps[n] - used[n]) for n in used if caps.get(n) and used[n]}


def _case_keys(experiment: Experiment, scoring: Scoring) -> list[str]:
    cases, baseline = experiment.cases, experiment.variants[0].name
    inputs = [cases.cells(column) for column in experiment.columns[baseline].values()]
    answers = [scorer.expected for scorer in scoring.scorers.values() if scorer.expected]
    return thresholds.case_keys([*inputs, *answers], len(cases))


def _notices(scored: Mapping[str, Scored]) -> Iterator[str]:
    if any(each.is_placeholder for each in scored.values()):
        yield "Placeholder replies: no model wrote them, so these scores mean nothing."
    for name, each in scored.items():
        if errors := [trial.error for trial in each.trials if trial.error]:
            share = f"{len(errors):,} of {len(each.trials):,} cases"
            yield f'{share} failed in "{name}" and count as 0.\nFirst: {shorten(errors[0], 300)}'
        if (answer := each.only_answer) and not each.is_placeholder:
            yield f'"{name}" gave every case the same answer.\nIt is {shorten(answer, 300)}'
        if each.grading and each.grading.grade and each.grading.below_floor:
            yield f'"{name}" is below the critical floor of {", ".join(each.grading.below_floor)}.'
