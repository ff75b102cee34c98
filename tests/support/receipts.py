"""Receipts, honest and forged."""

import base64
import json

from sayso_approvals.model.asks import Choice
from tests.support.enrolled import enrol, vote


async def allowed(machine, approvals, *voters, token=None, **body):
    """Opens a plain Ask, has these people allow it, and gives it as its caller then sees it."""
    status, opened, _ = await machine.http("POST", "/v1/asks", {"title": "Deploy?", **body}, token=token)
    assert status == 201, opened
    ask = await approvals.ledger.get(opened["id"])
    for name in voters:
        await vote(approvals, ask, name, Choice.ALLOW)
    return (await machine.http("GET", f"/v1/asks/{ask.id}", token=token))[1]


async def enrol_all(approvals, *names):
    for name in names:
        await enrol(approvals, name)


def as_file(content, name="plan.txt"):
    return {"name": name, "content": base64.b64encode(content).decode()}


def claims_in(receipt):
    return _decoded(receipt.split(".")[1])


def altered(receipt, **claims):
    header, _, signature = receipt.split(".")
    return f"{header}.{_encoded(claims_in(receipt) | claims)}.{signature}"


def unsigned(receipt):
    header, claims, _ = receipt.split(".")
    return f"{_encoded(_decoded(header) | {'alg': 'none'})}.{claims}."


def _decoded(part):
    return json.loads(base64.urlsafe_b64decode(part + "=="))


def _encoded(data):
    return base64.urlsafe_b64encode(json.dumps(data).encode()).decode().rstrip("=")
