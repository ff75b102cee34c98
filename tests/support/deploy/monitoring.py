"""The queries in the alert rules and the dashboard, and a real Prometheus to put them to."""

import json
import re

import aiohttp
import yaml

from channel_contracts.servers import free_port
from channel_contracts.waiting import until
from tests.support.deploy.programs import DEPLOY, program

RULES = DEPLOY / "monitoring" / "alerts.yaml"


def rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def panel_queries():
    panels = json.loads((DEPLOY / "monitoring" / "dashboard.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel["targets"])
    return [query.replace("$job", "sayso").replace("$__rate_interval", "1m") for query in queries]


def selectors():
    """Every metric that either file names, with the labels that it is picked by."""
    queries = [*panel_queries(), *(rule["expr"] for rule in rules())]
    return {each for query in queries for each in re.findall(r"\b(?:sayso|process)_\w+(?:\{.*?\})?", query)}


class Prometheus:
    def __init__(self):
        self._address = f"127.0.0.1:{free_port()}"

    async def start(self, machine, ports):
        job = {"job_name": "sayso", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}
        config = {"global": {"scrape_interval": "2s"}, "scrape_configs": [job], "rule_files": [str(RULES)]}
        (machine.folder / "prometheus.yml").write_text(json.dumps(config))
        flags = "--config.file=prometheus.yml", "--storage.tsdb.path=series", f"--web.listen-address={self._address}"
        await (await machine.spawn(program("prometheus"), *flags)).says("Server is ready")

    async def query(self, text):
        async with aiohttp.request("GET", f"http://{self._address}/api/v1/query", params={"query": text}) as reply:
            assert reply.status == 200, await reply.text()
            return (await reply.json())["data"]["result"]

    async def finds(self, text):
        await until(lambda: self.query(text), 60, f"a result for {text}")
