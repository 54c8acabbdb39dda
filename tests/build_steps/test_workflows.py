"""Rules for the workflows that actionlint does not know."""

from pathlib import Path

import yaml

FOLDER = Path(__file__).parents[2] / ".github" / "workflows"
JOBS = [job for path in FOLDER.glob("*.yml") for job in yaml.safe_load(path.read_text())["jobs"].values()]


def jobs_that_run(task):
    return [job for job in JOBS if any(f"tasks.py {task}" in step.get("run", "") for step in job.get("steps", []))]


def python_of(job):
    for step in job["steps"]:
        if "setup-python" in step.get("uses", ""):
            return step["with"]["python-version"]
        if "tasks.py" in step.get("run", ""):
            return step["run"].split()[0].removeprefix("python")
    return None


def test_no_workflow_hides_a_failure():
    assert [path.name for path in FOLDER.glob("*.yml") if "continue-on-error" in path.read_text()] == []


def test_one_python_does_all_freezing():
    assert len({python_of(job) for job in jobs_that_run("binary")}) == 1


def test_a_release_that_is_started_by_hand_publishes_nothing():
    assert [job.get("if") for job in jobs_that_run("release publish")] == ["github.event_name == 'push'"]


def test_a_private_repository_is_not_asked_for_an_attestation():
    (step,) = (step for job in JOBS for step in job.get("steps", []) if "attest" in step.get("uses", ""))
    assert "!github.event.repository.private" in step["if"]
