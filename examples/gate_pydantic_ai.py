"""Gates a tool in pydantic-ai. Start `sayso up`, run this, and answer there.

The model is scripted, so it needs no key and no network. In your app, pass a real one to `Agent`.
"""

import asyncio

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from sayso import AsyncClient, Denied

sayso = AsyncClient()


@sayso.gate(title="Refund order {order}?", topic="refunds", when=lambda cents: cents > 5000)
async def pay_back(order: str, cents: int) -> None:
    print(f"Paying back {cents} cents.")


async def refund(order: str, cents: int) -> str:
    """Refund an order."""
    try:
        await pay_back(order, cents)
    except Denied as error:
        # Not ModelRetry, which would invite the model to ask people again.
        return str(error)
    return f"Order {order} is refunded."


def scripted_model(messages, _info) -> ModelResponse:
    """Calls the tool, then repeats what it was told."""
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        return ModelResponse(parts=[TextPart(last.content)])
    return ModelResponse(parts=[ToolCallPart("refund", {"order": "4411", "cents": 9900})])


async def main() -> None:
    Agent.instrument_all(False)
    agent = Agent(FunctionModel(scripted_model), tools=[refund])
    result = await agent.run("Please refund order 4411.")
    print(f"Agent: {result.output}")


if __name__ == "__main__":
    asyncio.run(main())
