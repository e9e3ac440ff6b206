"""The parts of a node that need no ROS."""

import os
import shutil
import subprocess
import sys

import pytest

from evnode.guard import Guard
from evnode.launch_folder import RespawnState, launcher_has_ended, new_launch_folder
from evnode.problem_log import ProblemLog
from evnode.process import DDS_PROFILE_VARIABLES, use_our_dds_profile
from evnode.scheduling import QueueDelay
from evstream.errors import InputError
from evstream.health import ERROR, Health
from support import ROOT, random_events, saved

MS, NO_PROCESS = 1_000_000, 1 << 23  # Linux's ids end below this.


def test_the_guard_counts_bad_input_and_recovers_from_anything_else():
    def refuse():
        raise InputError("it is damaged")

    recoveries = []
    guard = Guard(lambda: recoveries.append(1))
    guard.call("a picture", refuse)
    assert not recoveries and guard.refusal(refuse) == "it is damaged" and not guard.refusal(int)
    guard.call("a timer", lambda: 1 / 0)
    guard.describe(health := Health())
    assert recoveries == [1] and health.level == ERROR and list(health.values.values()) == [1, 1]
    assert health.problems[0] == "skipping a picture: it is damaged" and "ZeroDivisionError at" in health.problems[1]
    guard.describe(health := Health())
    assert not health.problems


def test_problems_that_arise_together_are_each_logged_once():
    lines = []
    log = ProblemLog(lines.append)
    for now, problems in ((0, ["dark", "off by +1.5 s"]), (1, ["off by -2.0 s"]), (2, ["dark", "lost"]), (9, ["dark"])):
        log.note(problems, now)
    assert lines == ["dark", "off by +1.5 s", "lost", "dark"]


@pytest.mark.parametrize("offset", [0, 7000 * MS, -7000 * MS])
@pytest.mark.parametrize("middleware", ["Fast DDS", "Cyclone DDS", "none given"])
def test_a_wait_is_measured_whatever_the_middleware_says_and_the_senders_clock_reads(middleware, offset):
    def wait(sent, now):
        received = {"Fast DDS": sent, "Cyclone DDS": now + 1000, "none given": 0}[middleware]
        return delay.of(sent + offset, received, now) / MS

    start = 10**18
    delay = QueueDelay(start)
    assert wait(start + MS, start + 2 * MS) <= 1
    assert wait(start + 10 * MS, start + 510 * MS) == pytest.approx(500, abs=1)
    # The sender's clock is set back while our queue is empty.
    delay.note_empty(start + 600 * MS)
    offset -= 3000 * MS
    assert wait(start + 601 * MS, start + 602 * MS) <= 2


@pytest.mark.parametrize(
    ("release", "variable", "tag"),
    [("humble", 0, "<heartbeatPeriod>"), ("jazzy", 0, "<heartbeatPeriod>"), ("kilted", 1, "<heartbeat_period>")],
)
def test_each_fast_dds_gets_a_profile_in_its_own_words(release, variable, tag, monkeypatch):
    monkeypatch.setattr(os, "environ", {"ROS_DISTRO": release})
    use_our_dds_profile()
    assert tag in (ROOT / os.environ[DDS_PROFILE_VARIABLES[variable]]).read_text() and len(os.environ) == 2


def test_the_launch_cache_keeps_running_launches_and_few_others(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    running, *ended = [new_launch_folder(pid) for pid in (os.getpid(), *[NO_PROCESS] * 40)]
    assert running.exists() and len(list(running.parent.iterdir())) == 22
    for folder, has_ended in ((running, False), (ended[-1], True), ("", False)):
        monkeypatch.setenv("EVP_LAUNCH_FOLDER", str(folder))
        assert launcher_has_ended() == has_ended


def test_ids_go_on_after_a_respawn_and_a_failure_to_save_is_said(monkeypatch, tmp_path):
    monkeypatch.setenv("EVP_LAUNCH_FOLDER", str(tmp_path))
    first = RespawnState("a")
    assert first.first_id("line") == 1
    for below in (5, 3000, 3001):
        first.reserve_ids("line", below)
        assert RespawnState("a").first_id("line") >= below
    shutil.rmtree(tmp_path)
    first.put("parameters", {})
    assert "No such file" in first.problem


@pytest.mark.parametrize("has_temporary_folder", [True, False])
def test_a_read_only_installation_and_home(has_temporary_folder, tmp_path):
    # A file in a folder's place cannot be written to even by root.
    shutil.copytree(ROOT / "src/evstream", tmp_path / "evstream", ignore=shutil.ignore_patterns("__pycache__"))
    for package in (tmp_path / "evstream").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    (tmp_path / f"event_perception-{os.getuid()}" if not has_temporary_folder else home).touch()
    environment = {
        name: value for name, value in os.environ.items() if not name.endswith(("_CACHE_HOME", "_CACHE_DIR"))
    }
    code = (
        "import sys, pathlib, evstream.recordings as r; print(r.__file__, r.open_recording(pathlib.Path('a.npz')).size)"
    )
    saved(tmp_path / "a.npz", random_events(10))
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=environment | {"HOME": str(home), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    if has_temporary_folder:
        assert done.stdout.startswith(str(tmp_path)) and "128x128" in done.stdout, done.stderr
    else:
        assert done.returncode == 1 and done.stderr.count("\n") == 1 and "set XDG_CACHE_HOME" in done.stderr
