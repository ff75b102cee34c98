import sys

import pytest

from tests.support.checkout import CHECKOUT

pytestmark = pytest.mark.slow

EXAMPLES = CHECKOUT / "examples"


@pytest.mark.parametrize("framework", ["openai_agents", "langchain", "pydantic_ai"])
async def test_a_frameworks_tool_runs_only_when_allowed_and_the_model_hears_why_not(running, framework):
    # Twice in one process, since importing a framework takes seconds.
    twice = "import runpy, sys\nfor _ in range(2): runpy.run_path(sys.argv[1], run_name='__main__'); print('---')"
    script = await running.spawn(sys.executable, "-c", twice, str(EXAMPLES / f"gate_{framework}.py"))
    for choice in ("deny", "allow"):
        ask = await running.pending()
        assert ask["title"] == "Refund order 4411?"
        assert ask["fields"] == {"order": "4411", "cents": "9900"}
        await running.answer(ask, choice, "over the limit")
    done = await script.done()
    assert done.code == 0, done.err
    denied, allowed, _ = done.out.split("---")
    assert "Paying back" not in denied
    assert 'Agent: "Refund order 4411?" was not allowed (denied by owner). over the limit' in denied
    assert "Paying back 9900 cents.\nAgent: Order 4411 is refunded." in allowed
