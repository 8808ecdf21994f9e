"""Gives every trial its scores. One that failed, or that could not be scored, keeps 0."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from agentic_nb.evaluation.grading import efficiency, scorer_for
from agentic_nb.evaluation.judging import Docket, marks_in
from agentic_nb.evaluation.options import EvaluationOptions, refuse
from agentic_nb.evaluation.scorers import ScorerReader, call_function, compare
from agentic_nb.evaluation.trials import Experiment, Trial
from agentic_nb.evaluation.variants import Variant
from agentic_nb.runtime.run import Run
from agentic_nb.spec.text import shorten


class Scoring:
    def __init__(
        self, experiment: Experiment, options: EvaluationOptions, namespace: Mapping[str, Any]
    ) -> None:
        self._experiment = experiment
        first = experiment.variants[0]
        workflow, cases = first.definition, experiment.cases
        if not workflow.outputs:
            refuse(f"{workflow.name} has no outputs to score.", "Declare them under `outputs`.")
        self.rubric = workflow.rubric if options.get("rubric", True) else None
        if options.get("min_grade") and not self.rubric:
            refuse(f"{workflow.name} gets no grade.", "Give it an `evaluation` block.")
        used = experiment.input_columns
        expected = cases.for_outputs(workflow.outputs, options.get("expected"), used)
        unmatched = [n for n in workflow.outputs if n not in expected]
        unmatched += [n for n in workflow.inputs if n not in experiment.inputs_of(first, 0)]
        self._misspelt = cases.near_misses(unmatched, [*used, *expected.values()])
        reader = ScorerReader(workflow, cases, expected, namespace)
        given = reader.read_all(options.get("scorers") or ([] if self.rubric else "exact"))
        criteria = {c.name: c for c in self.rubric.criteria} if self.rubric else {}
        # A scorer with a criterion's name takes its place.
        self.counted = {name: scorer for name, scorer in given.items() if name not in criteria}
        others = [criterion for name, criterion in criteria.items() if name not in given]
        self._measured = [criterion for criterion in others if criterion.is_measured]
        self.scorers = given | {c.name: scorer_for(c, reader) for c in others if not c.is_measured}
        self.dockets = [Docket(s) for s in self.scorers.values() if s.keys.type == "judge"]
        self._faults: dict[str, list[str]] = {}
        self._unsure: dict[str, int] = {}
        self._check_outputs()

    def _check_outputs(self) -> None:
        for variant in self._experiment.variants:
            for scorer in self.scorers.values():
                if scorer.output is not None and scorer.output not in variant.definition.outputs:
                    message = f'The variant "{variant.name}" has no output "{scorer.output}".'
                    refuse(message, "Give every variant the outputs that are scored.")

    async def score(
        self, variant: Variant, trials: Sequence[Trial], redact: Callable[[str], str]
    ) -> None:
        """Except by judges, whose questions are only gathered."""
        zeros = dict.fromkeys([*self.scorers, *(c.name for c in self._measured)], 0.0)
        for trial in trials:
            trial.scores = zeros.copy()
        answered = [trial for trial in trials if trial.error is None]
        for name, scorer in self.scorers.items():
            if scorer.function:
                faults = await call_function(scorer, answered, partial(self._about, variant))
                self._faults.setdefault(name, []).extend(faults)
            elif scorer.keys.type != "judge":
                compare(scorer, answered)
        for trial in answered if self._measured or self.dockets else ():
            trial.scores |= {c.name: efficiency(c, trial) for c in self._measured}
            for docket in self.dockets:
                docket.add(trial, self._experiment.inputs_of(variant, trial.case), redact)

    def _about(self, variant: Variant, trial: Trial) -> dict[str, Any]:
        inputs = self._experiment.inputs_of(variant, trial.case)
        return {"inputs": inputs, "case": self._experiment.cases.rows[trial.case]}

    def take_marks(self, judging: Run) -> None:
        for docket in self.dockets:
            name = docket.scorer.name
            self._faults[name], self._unsure[name] = docket.settle(marks_in(judging, docket))

    def notices(self) -> Iterator[str]:
        for name, column in self._misspelt.items():
            yield f'"{name}" has no column, and "{column}" is not used. Is it misspelt?'
        for name, faults in self._faults.items():
            if faults:
                share = f"{len(faults):,} answer{'s' * (len(faults) > 1)}"
                yield f'"{name}" could not score {share}, counted as 0.\n{shorten(faults[0], 300)}'
        for name, count in self._unsure.items():
            if count:
                yield f'The judge of "{name}" moved by 2 or more with the order, for {count:,}.'
