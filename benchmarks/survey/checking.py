"""Runs the `sessioncheck` command on a store, and keeps the result."""

import json
import os
import shutil
import subprocess
import sys
import time

from benchmarks.survey.stores import ROOT

NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "DO_NOT_TRACK": "1",
}


def python(*arguments):
    """Run an interpreter of its own, which can import the factories."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | NO_TELEMETRY | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


def folder_of(results, store, seed):
    return results / f"seed-{seed}" / store.name.replace(":", "-")


def check(store, seed, options, folder):
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    report = folder / "report.json"
    start = time.monotonic()
    ran = python(
        *("-m", "sessioncheck", "check", store.target, *store.options, *options),
        *("--seed", seed, "--save", folder, "--report", report),
    )
    seconds = time.monotonic() - start
    (folder / "output.txt").write_text(ran.stdout + ran.stderr, encoding="utf-8")
    return {
        "version": store.version,
        "seed": seed,
        "options": options,
        "seconds": round(seconds, 1),
        "status": ran.returncode,
        "report": json.loads(report.read_bytes()) if report.exists() else None,
    }


def findings_of(result, *levels):
    findings = result["report"]["violations"] if result["report"] else []
    return [finding for finding in findings if finding["level"] in levels]


def verdict(result):
    if not result["report"] or result["status"] not in (0, 1):
        return "no verdict"
    return "fails" if result["status"] else "passes"


def undecided(result):
    checks = result["report"]["checks"] if result["report"] else []
    return [check["name"] for check in checks if check["status"] == "undecided"]
