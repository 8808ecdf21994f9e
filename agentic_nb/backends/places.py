"""The places outside this process where a run's functions go."""

from collections.abc import Callable
from typing import Any

from agentic_nb.backends.orders import Place
from agentic_nb.backends.processes import Processes
from agentic_nb.backends.runner import RemoteRunner
from agentic_nb.errors import missing_extra
from agentic_nb.guard.redaction import SHORTEST_SURE_KEY
from agentic_nb.settings.loading import Settings
from agentic_nb.spec.definition import PythonAction, Step
from agentic_nb.spec.document import Source


class Places:
    def __init__(self, settings: Settings) -> None:
        self._scheduler = settings.values.dask_scheduler
        keys = settings.variables.keys_at_hand()
        self._keys = {key.strip() for key in keys if len(key) >= SHORTEST_SURE_KEY}
        self._folders: list[str] = []
        self._open: dict[str | None, Place] = {}

    def runner(
        self, step: Step, action: PythonAction, function: Callable[..., Any], source: Source
    ) -> RemoteRunner:
        if source.path:
            self._folders.append(str(source.path.parent.resolve()))
        if action.run_in not in self._open:
            is_dask = action.run_in == "dask"
            self._open[action.run_in] = self._cluster() if is_dask else Processes(self._folders)
        return RemoteRunner(step, action, function, self._open[action.run_in], self._keys)

    async def close(self) -> None:
        for place in self._open.values():
            await place.close()

    def _cluster(self) -> Place:
        try:
            from agentic_nb.backends.dask.finding import find_cluster
        except ImportError:
            raise missing_extra("`run_in: dask`", "dask") from None
        return find_cluster(self._scheduler, self._folders)
