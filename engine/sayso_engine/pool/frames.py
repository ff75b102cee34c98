"""What passes between a gateway and its own worker processes: a pickle, with the pieces of its parcels beside it.

A message is a series of frames, each after its length, and ends with an empty one. The first is the pickle.
"""

import asyncio
import pickle
from collections.abc import Iterator
from typing import IO, Any

_LENGTH = 4


def framed(message: object) -> Iterator[bytes]:
    """The frames of a message, each after its length."""
    pieces: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=pieces.append)
    frames: list[bytes | memoryview] = [pickled, *(piece.raw() for piece in pieces), b""]
    for frame in frames:
        yield len(frame).to_bytes(_LENGTH) + frame


async def send(writer: asyncio.StreamWriter, message: object) -> None:
    """Writes a message, and lets other tasks run between its frames."""
    for frame in framed(message):
        writer.write(frame)
        await writer.drain()
        # A reader that keeps up would otherwise have the loop to itself.
        await asyncio.sleep(0)


async def receive(reader: asyncio.StreamReader) -> Any:
    """The next message. Raises `EOFError` if the other side has gone."""
    frames = []
    while length := int.from_bytes(await reader.readexactly(_LENGTH)):
        frames.append(await reader.readexactly(length))
    return pickle.loads(frames[0], buffers=frames[1:])


def read(stream: IO[bytes]) -> Any:
    """As `receive`, but it blocks. None once the other side has gone."""
    frames = []
    while length := int.from_bytes(stream.read(_LENGTH)):
        frames.append(stream.read(length))
    if not frames:
        return None
    return pickle.loads(frames[0], buffers=frames[1:])
