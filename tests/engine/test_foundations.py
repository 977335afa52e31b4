import errno
import math
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from engine import isolation
from engine.errors import LimitError, MarkovError
from engine.files import write_atomically
from engine.progress import Cancelled, Watch, checkpoint, thread_map, watching

ROOT = Path(__file__).parents[2]


def test_no_engine_module_loads_qt():
    script = """
import importlib, pkgutil, sys, engine
found = [each.name for each in pkgutil.walk_packages(engine.__path__, "engine.")]
assert len(found) > 50
for name in found:
    importlib.import_module(name)
print([name for name in sys.modules if name.startswith(("PySide", "shiboken", "pyqtgraph", "gui"))])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[]", "")


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "work.chain"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MarkovError, match="No space left"):
        write_atomically(path, "new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("work.chain", "old")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(MarkovError, match=r"Cannot write .*nowhere"):
        write_atomically(tmp_path / "nowhere" / "work.chain", "new")


def test_cancellation_reaches_mapped_threads():
    with watching(Watch(cancelled=True)), pytest.raises(Cancelled):
        thread_map(lambda _: checkpoint(), range(4))


def test_isolated_work_returns_raises_and_can_be_killed():
    try:
        assert isolation.isolated(math.factorial, 5) == 120
        with pytest.raises(ValueError, match="negative"):
            isolation.isolated(math.factorial, -1)
        with pytest.raises(LimitError):
            isolation.isolated(time.sleep, 3600, seconds=0.1)
        watch = Watch()
        threading.Timer(0.1, setattr, (watch, "cancelled", True)).start()
        with watching(watch), pytest.raises(Cancelled):
            isolation.isolated(time.sleep, 3600)
    finally:
        isolation.stop_workers()
