"""The commands that run no workflow."""

import argparse
from typing import Any

from agentic_nb.cli.showing import print_json
from agentic_nb.commands.comparing import diff
from agentic_nb.commands.exporting import export
from agentic_nb.commands.naming import run_named
from agentic_nb.commands.run_data import run_data
from agentic_nb.commands.runs import decide, prune_as_asked, run_text, runs_asked_for
from agentic_nb.commands.workflows import list_workflows, validate
from agentic_nb.printing import printable
from agentic_nb.runtime.blocking import run_blocking
from agentic_nb.version import __version__


def look_command(arguments: argparse.Namespace) -> int:
    as_json = getattr(arguments, "json", False)
    show: Any = print_json if as_json else print
    match arguments.command:
        case "runs":
            show(runs_asked_for(arguments))
        case "show":
            show((run_data if as_json else run_text)(run_named(arguments.run)))
        case "approve" | "reject":
            print(decide(arguments))
        case "prune":
            print(prune_as_asked(arguments))
        case "diff":
            found = diff(arguments.a, arguments.b)
            show(found.as_data() if as_json else found)
            return int(arguments.exit_code and found.differs)
        case "export":
            print(export(arguments.run, arguments.output, arguments.format))
        case "validate":
            for target, workflows in validate(arguments.targets, {}).items():
                valid = "\n".join(f"{workflow.name} is valid." for workflow in workflows)
                print(printable(valid or f"{target} has no workflow."))
        case "list" if arguments.what == "agents":
            from agentic_nb.commands.agents import list_agents

            show(list_agents({}))
        case "list" if arguments.what == "models":
            from agentic_nb.commands.models import list_models

            show(run_blocking(list_models()))
        case "list" if arguments.what == "tools":
            from agentic_nb.commands.tools import list_tools

            show(run_blocking(list_tools(arguments.probe)))
        case "list" if arguments.what == "engines":
            from agentic_nb.commands.engines import list_engines

            show(list_engines())
        case "doctor":
            from agentic_nb.commands.doctor import doctor

            show(diagnosis := run_blocking(doctor(arguments.probe)))
            return 0 if diagnosis.ok else 1
        case "list":
            show(list_workflows())
        case "version":
            print(__version__)
    return 0
