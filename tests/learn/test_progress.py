import subprocess
import sys

from nkdna_kg.learn.progress import progress


def test_a_bar_leaves_the_start_method_open():
    program = """
import multiprocessing, sys
from nkdna_kg.learn.progress import progress
sys.stderr.isatty = lambda: True
print(sum(progress(range(4), "Counting")), multiprocessing.get_start_method(allow_none=True))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.split() == [b"6", b"None"] and b"Counting" in done.stderr


def test_a_program_may_have_no_standard_error(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert list(progress(range(3), "Counting")) == [0, 1, 2]
