"""Gates a tool in the OpenAI Agents SDK. Start `sayso up`, run this, and answer there.

The model is scripted, so it needs no key and no network. In your app, pass a real one to `Agent`.
"""

import asyncio
import json

from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool, set_tracing_disabled
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from sayso import AsyncClient, Denied

sayso = AsyncClient()


def tell_model(_context, error: Exception) -> str:
    if isinstance(error, Denied):
        return str(error)
    raise error


@function_tool(failure_error_function=tell_model)
@sayso.gate(title="Refund order {order}?", topic="refunds", when=lambda cents: cents > 5000)
async def refund(order: str, cents: int) -> str:
    """Refund an order."""
    print(f"Paying back {cents} cents.")
    return f"Order {order} is refunded."


class ScriptedModel(Model):
    """Calls the tool, then repeats what it was told."""

    async def get_response(self, system_instructions, input, *_args, **_kwargs):
        if told := input[-1].get("output"):
            text = ResponseOutputText(type="output_text", text=told, annotations=[])
            item = ResponseOutputMessage(type="message", id="m1", role="assistant", status="completed", content=[text])
        else:
            arguments = json.dumps({"order": "4411", "cents": 9900})
            item = ResponseFunctionToolCall(type="function_call", call_id="c1", name="refund", arguments=arguments)
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *_args, **_kwargs):
        raise NotImplementedError("This script does not stream.")


async def main() -> None:
    set_tracing_disabled(True)
    agent = Agent(name="Support", model=ScriptedModel(), tools=[refund])
    result = await Runner.run(agent, "Please refund order 4411.")
    print(f"Agent: {result.final_output}")


if __name__ == "__main__":
    asyncio.run(main())
