"""Logs the bot in as one lasting device. Homeservers allow few logins, and each new device starts without keys."""

import logging
import secrets
from contextlib import suppress
from pathlib import Path

import aiohttp
from msgspec import Struct

from sayso_channels import ChannelError, Retryable, Unauthorized
from sayso_channels.platforms.matrix import secret_files
from sayso_channels.platforms.matrix.client import STORE, Client, Json, Refused
from sayso_channels.platforms.matrix.settings import MatrixSettings

_log = logging.getLogger(__name__)
_SESSION = "session.json"


class _Session(Struct, frozen=True):
    url: str
    user: str
    device: str
    token: str
    """Empty when the config has it."""
    pickle_key: str


def password_proof(user: str, password: str) -> Json:
    """The fields by which a login, or a request that was challenged, gives the password."""
    return {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}, "password": password}


class Login:
    """Logs in by password or by token, and keeps the session and the key store in the channel's folder."""

    def __init__(self, http: aiohttp.ClientSession, settings: MatrixSettings, folder: Path) -> None:
        self._http = http
        self._settings = settings
        self._folder = folder

    async def client(self) -> Client:
        """A client that is logged in, and holds the keys that others know its device by."""
        saved = secret_files.load(self._folder / _SESSION, _Session)
        if self._settings.access_token:
            return await self._with_token(self._settings.access_token.reveal(), saved)
        if saved and self._may_reuse(saved):
            with suppress(Unauthorized):
                if client := await self._resume(saved, saved.token):
                    return client
                _log.warning("The Matrix key store in %s was lost. The bot logs in as a new device.", self._folder)
                with suppress(ChannelError):
                    await self._bare(saved.token).call("POST", "v3", "logout", body={})
        return await self._with_password()

    async def check(self) -> None:
        """Tries the login, but leaves the lasting device and its keys alone, since a worker may be using them."""
        if self._settings.access_token:
            await self._whoami(self._settings.access_token.reveal())
            return
        saved = secret_files.load(self._folder / _SESSION, _Session)
        if saved and self._may_reuse(saved):
            with suppress(Unauthorized):
                await self._whoami(saved.token)
                return
        login = await self._log_in()
        with suppress(ChannelError):
            await self._bare(login["access_token"]).call("POST", "v3", "logout", body={})

    def _may_reuse(self, saved: _Session) -> bool:
        """A saved token is never sent to an address other than the one that issued it."""
        return bool(saved.token) and saved.url == self._settings.url and saved.user == self._settings.user

    async def _with_password(self) -> Client:
        login = await self._log_in()
        session = self._begin(login["device_id"], login["access_token"])
        return self._load(session, session.token)

    async def _log_in(self) -> Json:
        assert self._settings.password is not None
        proof = password_proof(self._settings.user, self._settings.password.reveal())
        try:
            login = await self._bare().call(
                "POST", "v3", "login", body=proof | {"initial_device_display_name": "Sayso"}
            )
        except Refused as error:
            if error.code == "M_UNRECOGNIZED":
                raise
            raise Unauthorized(
                f"The homeserver refused the password ({error.code}). Check user and password, or use access_token."
            ) from None
        self._check_user(login["user_id"])
        return dict(login)

    async def _whoami(self, token: str) -> Json:
        me = await self._bare(token).call("GET", "v3", "account", "whoami")
        self._check_user(me["user_id"])
        if not me.get("device_id"):
            raise Unauthorized("The access_token belongs to no device, so it cannot encrypt. Get one from a login.")
        return dict(me)

    async def _with_token(self, token: str, saved: _Session | None) -> Client:
        me = await self._whoami(token)
        if saved is None or (saved.user, saved.device) != (me["user_id"], me["device_id"]):
            saved = self._begin(me["device_id"], "")
        if client := await self._resume(saved, token):
            return client
        raise Unauthorized(
            "The access_token's device has encryption keys that Sayso does not hold: another client made them, or the "
            "store was lost. Get a token from a new login, or use password."
        )

    async def _resume(self, session: _Session, token: str) -> Client | None:
        """None if the store does not hold the keys that the device has published."""
        known = await self._bare(token).call("POST", "v3", "keys", "query", body={"device_keys": {session.user: []}})
        published = known["device_keys"].get(session.user, {}).get(session.device)
        client = self._load(session, token)
        if published is None:
            client.olm.account.shared = False
        elif published["keys"].get(f"ed25519:{session.device}") != client.olm.account.identity_keys["ed25519"]:
            client.close_store()
            return None
        return client

    def _begin(self, device: str, token: str) -> _Session:
        """Saves the session of a new device, and deletes the old device's keys."""
        session = _Session(self._settings.url, self._settings.user, device, token, secrets.token_urlsafe(32))
        (self._folder / STORE).unlink(missing_ok=True)
        secret_files.save(self._folder / _SESSION, session)
        return session

    def _load(self, session: _Session, token: str) -> Client:
        store = self._folder / STORE
        store.touch(mode=0o600)
        client = Client(self._http, self._settings.url, str(self._folder), session.pickle_key)
        try:
            client.restore_login(session.user, session.device, token)
        except Exception as error:  # SQLite, peewee and vodozemac each have their own.
            client.close_store()
            cause = type(error).__name__
            raise Retryable(f"The key store cannot be read ({cause}). Restore or delete {store}") from None
        return client

    def _bare(self, token: str = "") -> Client:
        """A client with no key store, for plain requests."""
        client = Client(self._http, self._settings.url)
        client.access_token = token
        return client

    def _check_user(self, actual: str) -> None:
        if actual != self._settings.user:
            raise Unauthorized(f"The login is that of {actual}. Set user to that, or use the bot's own login.")
