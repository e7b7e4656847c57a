"""The soak of the benchmarks, for a few seconds."""

from benchmarks.soak import soak


def test_no_answer_is_wrong_or_lost_while_commits_land_and_queries_time_out(tmp_path):
    counts = soak(tmp_path / "kb", 3, "--timeout", 3, "--workers", 2).counts
    assert (counts["wrong"], counts["lost"]) == (0, 0)
    assert counts["right"] >= 64 and counts["commits"] and counts["timed out"]
