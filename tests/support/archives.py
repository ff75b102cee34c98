"""Archives for tests, made by the real archiver or its writer."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from sayso_approvals.archive import chain
from sayso_approvals.archive.archiver import Archiver, Duties
from sayso_approvals.archive.folder import Folder
from sayso_approvals.archive.signatures import Signer
from sayso_approvals.archive.verifier import verify
from sayso_approvals.archive.writer import Writer
from sayso_approvals.model.records import Record
from sayso_approvals.redis.store import Plan
from sayso_base.keyring import Keyring
from sayso_base.times import iso

KEY = "k" * 32


def signer(namespace, key=KEY):
    return Signer(Keyring(key), namespace)


def archiver(store, folder, **duties):
    return Archiver(store, signer(store.keys.namespace), Duties(folder=folder, linger=0, **duties))


@asynccontextmanager
async def running(store, folder, **duties):
    async with archiver(store, folder, **duties) as role:
        task = asyncio.create_task(role.run())
        try:
            yield role
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


async def archive(store, folder, **duties):
    async with archiver(store, folder, **duties) as role:
        await role.resume()
        await role.drain()


async def add(store, numbers):
    plan = Plan()
    for number in numbers:
        plan.record(Record("test", {"number": number}))
    assert not await store.commit(plan)


async def add_at(store, entry_id, **fields):
    record = json.dumps({"format": 1, "event": "test", **fields})
    await store.call("XADD", store.keys.audit(), entry_id, "record", record)


def write(folder, batches, namespace="sayso", key=KEY):
    """Each batch is a list of (moment, fields), and ends in a checkpoint."""
    writer = Writer(Folder(folder), signer(namespace, key), namespace)
    writer.open()
    writer.establish()
    for batch in batches:
        about = ((at, {"id": f"{at}-0", "at": iso(at), "format": 1, "event": "test", **fields}) for at, fields in batch)
        writer.append([(at, chain.encode(record)) for at, record in about])
    writer.close()
    return writer.head.checkpoint


def on_disk(folder):
    return [json.loads(line) for file in sorted(folder.glob("*.jsonl")) for line in file.read_bytes().splitlines()]


def story(folder):
    """Each record's number, or else its cause or its event."""
    return [each.get("number", each.get("cause", each["event"])) for each in on_disk(folder)]


def prove(folder, namespace="sayso", anchors=()):
    return verify(Folder(folder), signer(namespace).public, anchors)
