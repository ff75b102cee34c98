import msgspec
import pytest

from sayso_engine.analysis.tools import Reader


def test_an_internal_error_is_a_deny(judge, monkeypatch):
    monkeypatch.setattr(Reader, "read", lambda *_: 1 / 0)
    verdict = judge("ls")
    assert verdict.level == "deny"
    assert verdict.rules == ("error.internal",)


@pytest.mark.parametrize("line", ["ls", "git push -f", "rm -rf /", "'", None])
def test_every_verdict_has_all_five_parts(judge, line):
    parts = msgspec.structs.astuple(judge(line).explanation)
    assert len(parts) == 5
    assert all(parts)


@pytest.mark.parametrize(
    "call", [{"tool": "Read", "file_path": [".env"]}, {"tool": "bash", "command": "ls"}, {"command": "caf\udce9"}]
)
def test_a_malformed_call_is_a_deny(judge, call):
    assert judge(**call).rules == ("error.bad_call",)
