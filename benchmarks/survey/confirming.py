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
    jobs = [_job(store, finding) for finding in findings_of(result, "must")]
    for job in jobs:
        if endings.get(job) and not job.endswith(".py"):  # it may have been corrected since
            del endings[job]
    _run(store, jobs, endings)


def is_confirmed(store, finding, result):
    """A script must fail as the finding did, and a confirmation must pass."""
    job = _job(store, finding)
    ending = result.get("endings", {}).get(job)
    if ending is None or causes.cause_of(store, finding) in causes.FALSE_ALARMS:
        return False
    if job.endswith(".py"):
        return "AssertionError" in ending or finding["difference"] in ending
    return ending == []


def _job(store, finding):
    """The confirmation of its cause, or else the path of its own script, or None."""
    cause = causes.cause_of(store, finding)
    if cause and cause.confirmation:
        return cause.confirmation
    return finding["script"] and str(Path(finding["file"]).with_suffix(".py"))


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
