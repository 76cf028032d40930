"""Confirms each `must` finding with the store alone."""

import contextlib
import json
from pathlib import Path

from benchmarks.survey import causes
from benchmarks.survey.checking import findings_of, python
from sessioncheck.world import servers


def run_what_is_missing(store, result):
    """Add to the result how each script and confirmation ended."""
    endings = result.setdefault("endings", {})
    findings = findings_of(result, "must")
    _run(store, [_script(finding) for finding in findings], endings)
    unshown = [finding for finding in findings if not _script_shows(finding, endings)]
    confirmations = [_confirmation(store, finding) for finding in unshown]
    for name in confirmations:
        if endings.get(name):  # it failed, and may have been corrected since
            del endings[name]
    _run(store, confirmations, endings)


def is_confirmed(store, finding, result):
    endings = result.get("endings", {})
    if causes.cause_of(store, finding) in causes.FALSE_ALARMS:
        return False
    return _script_shows(finding, endings) or endings.get(_confirmation(store, finding)) == []


def _run(store, jobs, endings):
    jobs = [job for job in dict.fromkeys(jobs) if job and job not in endings]
    if not jobs:
        return
    with servers.running(store.server) if store.server else contextlib.nullcontext() as server:
        ran = python(
            "-m", "benchmarks.survey.alone", store.target, server.url if server else "", *jobs
        )
    if ran.returncode:
        raise RuntimeError(f"cannot confirm the findings of {store.name}:\n{ran.stderr}")
    endings.update(json.loads(ran.stdout.splitlines()[-1]))


def _script(finding):
    return finding["script"] and str(Path(finding["file"]).with_suffix(".py"))


def _script_shows(finding, endings):
    """A script must fail as the finding did: at an assertion, or with the same exception."""
    ending = endings.get(_script(finding))
    return bool(ending) and ending[0] in ("AssertionError", finding["difference"])


def _confirmation(store, finding):
    cause = causes.cause_of(store, finding)
    return cause and cause.confirmation
