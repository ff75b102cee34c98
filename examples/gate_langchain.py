"""Gates tools in LangChain. Start `sayso up`, run this, and answer there.

The model is scripted, so it needs no key and no network. In your app, pass a real one to `create_agent`.
"""

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langsmith import tracing_context

from sayso import Client, Denied

sayso = Client()


@tool
@sayso.gate(title="Refund order {order}?", topic="refunds", when=lambda cents: cents > 5000)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    print(f"Paying back {cents} cents.")
    return f"Order {order} is refunded."


@wrap_tool_call
def tell_model(request, handler):
    try:
        return handler(request)
    except Denied as error:
        return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")


class ScriptedModel(BaseChatModel):
    """Calls the tool, then repeats what it was told."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **_kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_kwargs):
        if isinstance(messages[-1], ToolMessage):
            message = AIMessage(messages[-1].content)
        else:
            message = AIMessage(
                "", tool_calls=[{"id": "c1", "name": "refund", "args": {"order": "4411", "cents": 9900}}]
            )
        return ChatResult(generations=[ChatGeneration(message=message)])


def main() -> None:
    agent = create_agent(ScriptedModel(), tools=[refund], middleware=[tell_model])
    with tracing_context(enabled=False):
        result = agent.invoke({"messages": [("user", "Please refund order 4411.")]})
    print(f"Agent: {result['messages'][-1].content}")


if __name__ == "__main__":
    main()
