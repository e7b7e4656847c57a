import pytest

from nkdna_kg import InputError
from tests.forgetting.traces import SECRET, table, traces
from tests.support import files_of

ALL = {"with_experience": True}


def objects_of(kb):
    return [path for area in ("objects", "rows") for path in sorted(kb.path.glob(f"{area}/*/*"))]


def test_check_names_the_way_out_and_a_copy_restores_every_object(a, remote, name):
    for start in (0, 50):
        a.record(name, table(9, start), target="ok")
        a.push(remote, name, **ALL)
    before = files_of(a)
    for number, path in enumerate(objects_of(a)):
        path.write_bytes(b"rot") if number % 2 else path.unlink()
    report = a.check()
    assert not report.conforms
    assert "nkdna pull REMOTE --repair" in str(report.remarks[0])
    (done,) = a.pull(remote, repair=True)
    assert (done.result, done.objects) == ("repaired", 8)
    assert files_of(a) == before


def test_a_plain_pull_restores_the_current_version(pair):
    ours, theirs = pair
    before = files_of(ours)
    for path in objects_of(ours):
        path.write_bytes(b"rot")
    ours.pull(theirs.path, **ALL)
    assert files_of(ours) == before


def test_what_the_copy_lacks_stays_damaged_and_what_is_forgotten_stays_away(a, folder):
    a.record("pay", table(), target="ok")
    a.push(folder, **ALL)
    a.forget("pay", where=SECRET)
    assert a.pull(folder, repair=True)[0].result == "unchanged"
    next(path for path in objects_of(a) if path.read_bytes().startswith(b"PAR1")).unlink()
    assert a.pull(folder, "pay", repair=True)[0].result == "damaged"
    assert traces(a) == []
    with pytest.raises(InputError, match="changes no version"):
        a.pull(folder, "pay", repair=True, replace=True)
