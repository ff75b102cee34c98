"""A gate in this process, with a policy file and people who vote on its Asks."""

from sayso.server.engine_store import RedisEngineStore
from sayso_approvals.model.asks import Choice
from sayso_approvals.redis.encoding import dump, stored_fields
from sayso_base.times import HOUR
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.judge.judge import Judge
from sayso_engine.model.call_identity import Door
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from tests.support.engine.guarded import LOCAL
from tests.support.engine.stillness import SettledPolicyFile
from tests.support.enrolled import account, vote


class Team:
    def __init__(self, approvals, catalog, folder):
        self.approvals = approvals
        self.folder = folder
        self.file = folder / "policy.toml"
        self.intake = Intake(RedisEngineStore(approvals), SettledPolicyFile(self.file, catalog), ["chat"])
        self.gate = Gate(self.intake, Judge(catalog))

    def route(self, keys):
        self.file.write_text(f"[[route]]\n{keys}\n")

    async def token(self, name, person=""):
        _, token = await self.approvals.tokens.create(name, person=person, by="test")
        return Caller(token.id, name, token.person_id, person=person)

    async def call(self, command="rm -r ~/a", caller=LOCAL, key="", door=Door.API, **more):
        more = {"cwd": str(self.folder), "home": "/home/dev", "session": "s1"} | more
        call = Call(**{"tool": "Bash", "input": {"command": command}} | more)
        verdict, ask = await self.gate.submit(call, caller, key=key, door=door)
        return ask or verdict

    async def grant(self, ask, name="ana", length=HOUR):
        voter = account(name)
        return await self.approvals.ledger.vote(
            ask.id, lambda roster: roster.holder(voter), Choice.ALLOW, channel="chat", grant=length
        )

    async def store_as(self, ask):
        """Replaces a pending Ask in Redis, as if another release had opened it so."""
        store = self.approvals.store
        fields = {name: value for name, value in stored_fields(ask).items() if name != "subject"}
        await store.call("HSET", store.keys.ask(ask.id), "ask", dump(fields))

    async def allow(self, ask, name, channel="chat"):
        return (await vote(self.approvals, ask, name, Choice.ALLOW, channel)).vote_result
