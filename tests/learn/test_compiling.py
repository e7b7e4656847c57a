import errno
from importlib import import_module

import pytest

from nkdna_kg.learn.compiling import compiled
from nkdna_kg.model.errors import InputError

KERNEL = """from nkdna_kg.learn.compiling import compiled

@compiled
def doubled(number):
    return 2 * number
"""


@pytest.mark.parametrize("writable", [True, False])
def test_machine_code_is_kept_only_where_it_can_be(writable, tmp_path, monkeypatch):
    (tmp_path / f"kernel_{writable}.py").write_text(KERNEL)
    if not writable:
        # A file in a folder's place stops root too.
        (blocked := tmp_path / "__pycache__").touch()
        for name in ("HOME", "XDG_CACHE_HOME"):
            monkeypatch.setenv(name, str(blocked))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.syspath_prepend(tmp_path)
    assert import_module(f"kernel_{writable}").doubled(21) == 42
    assert any(tmp_path.rglob("*.nbc")) == writable


def test_a_compiler_that_is_switched_off_is_named(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    with pytest.raises(InputError, match="unset NUMBA_DISABLE_JIT"):
        compiled(lambda: 0)


def test_a_full_disk_does_not_stop_what_is_compiled(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "kernel_full.py").write_text(KERNEL)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.syspath_prepend(tmp_path)
    doubled = import_module("kernel_full").doubled
    monkeypatch.setattr("os.replace", full)
    assert doubled(21) == 42
