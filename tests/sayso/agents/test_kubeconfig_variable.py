"""A caller's `KUBECONFIG` reaches the judge, over real processes."""

import pytest

from tests.support.kubeconfigs import kubeconfig, write_kubeconfig
from tests.support.machine import payload

pytestmark = pytest.mark.slow

DELETE = "kubectl delete pod web-0"


async def test_the_hook_passes_on_any_kubeconfig_and_none_breaks_its_request(running):
    usual = write_kubeconfig(running.folder, kubeconfig("kind-dev"))
    other = write_kubeconfig(running.folder, kubeconfig("prod"), "100% é.yaml")

    for value in ("", str(usual)):
        hook = await running.hook(payload(DELETE), KUBECONFIG=value)
        assert (await hook.done()).json == {}

    hostile = ("a\r\nContent-Length: 0\r\n\r\n", "\udcff", "é" * 1000, f"{usual}{':' * 100_000}")
    for value in (str(other), *hostile):
        hook = await running.hook(payload(DELETE), KUBECONFIG=value)
        await running.answer(await running.pending(), "allow")
        assert (await hook.done()).decision[0] == "allow"


async def test_check_judges_by_its_own_kubeconfig(machine):
    write_kubeconfig(machine.folder, kubeconfig("kind-dev"))
    other = write_kubeconfig(machine.folder, kubeconfig("prod"), "prod.yaml")
    assert (await machine.cli("check", DELETE)).code == 0
    asked = await machine.cli("check", DELETE, KUBECONFIG=str(other))
    assert asked.code == 3
    assert "context prod at api.prod.example.org" in asked.out


async def test_run_tells_the_gateway_of_its_kubeconfig(running):
    write_kubeconfig(running.folder, kubeconfig("kind-dev"))
    other = write_kubeconfig(running.folder, kubeconfig("prod"), "prod.yaml")
    # With this PATH there is no kubectl to run.
    run = await running.start("run", "--", *DELETE.split(), KUBECONFIG=str(other), PATH=str(running.folder))
    ask = await running.pending()
    assert "context prod" in ask["stakes"][0]
    await running.answer(ask, "deny")
    assert "was not run" in (await run.done()).err
