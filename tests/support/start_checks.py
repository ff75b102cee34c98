"""Checks on a start of Sayso: how it refuses, and whose records it has kept."""


def refused(done, *words):
    assert done.code != 0
    assert done.err.startswith("sayso: ")
    assert done.err.count("\n") == 1, done.err
    assert all(word in done.err for word in words), done.err


async def names(machine):
    return [person["name"] for person in await machine.admin("GET", "people")]
