"""Confirms each `must` finding with the store alone."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

from benchmarks.survey import causes
from benchmarks.survey.alone import SECONDS_EACH
from benchmarks.survey.checking import findings_of, python
from benchmarks.survey.stores import ROOT
from sessioncheck.world import servers


def run_what_is_missing(store, result):
    """Add to the result how each script ended, and each confirmation that is needed besides."""
    endings, findings = result.setdefault("endings", {}), findings_of(result, "must")
    scripts = {_script(store, finding) for finding in findings} - {None, *endings}
    endings.update(_run(store, scripts))
    unshown = [finding for finding in findings if not is_confirmed(store, finding, result)]
    endings.update(_run(store, {_confirmation(store, finding) for finding in unshown} - {None}))


def is_confirmed(store, finding, result):
    """Its script must fail as the finding did, or else the confirmation of its cause must pass."""
    endings = result.get("endings", {})
    raised = endings.get(_script(store, finding)) or []
    if "AssertionError" in raised or finding["difference"] in raised:
        return True
    return endings.get(_confirmation(store, finding)) == []


def _script(store, finding):
    suffix = ".mjs" if store.is_javascript else ".py"
    return finding["script"] and str(Path(finding["file"]).with_suffix(suffix))


def _confirmation(store, finding):
    cause = causes.cause_of(store, finding)
    return cause and cause.confirmation


def _run(store, jobs):
    if not jobs:
        return {}
    with servers.running(store.server) if store.server else contextlib.nullcontext() as server:
        url = server.url if server else ""
        if store.is_javascript:
            return {job: _ending_in_node(job, url) for job in sorted(jobs)}
        ran = python("-m", "benchmarks.survey.alone", store.target, url, *sorted(jobs))
    if ran.returncode:
        raise RuntimeError(f"cannot confirm the findings of {store.name}:\n{ran.stderr}")
    return json.loads(ran.stdout.splitlines()[-1])


def _ending_in_node(job, url):
    command = ["node", job, url]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=SECONDS_EACH)
    if not ran.returncode:
        return []
    thrown = re.search(r"^(\w*Error)\b(.*)", ran.stderr, re.MULTILINE)
    return list(thrown.groups()) if thrown else ["NoAnswer", ran.stderr[-300:]]
