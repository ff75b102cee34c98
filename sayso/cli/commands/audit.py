"""`sayso audit`: proving the archive. Given a path, these read nothing else: no config, no gateway, no Redis."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.output import AsJson, Exit, print_result
from sayso.cli.progress import Bar
from sayso.client import expand
from sayso.config.home import Home
from sayso_base.errors import BadInput, NotFound, Unreadable

if TYPE_CHECKING:
    from sayso_approvals.archive.folder import Folder
    from sayso_approvals.archive.signatures import PublicKey
    from sayso_approvals.archive.verifier import Proof

Where = Annotated[str, typer.Argument(help="The archive's folder. Default: audit.dir.", show_default=False)]


def add_to(app: typer.Typer) -> None:
    audit = typer.Typer(help="Prove that the archive is whole.", no_args_is_help=True)
    for command in (verify, key, checkpoint):
        audit.command()(command)
    app.add_typer(audit, name="audit", rich_help_panel="Audit")


def verify(
    path: Where = "",
    pinned: Annotated[
        str | None,
        typer.Option("--key", "--public-key", help="The public key, or a file with it. Default: the folder's."),
    ] = None,
    anchors: Annotated[
        list[str] | None, typer.Option("--checkpoint", help="A checkpoint kept elsewhere, or a file of them.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every record, and name the first that is wrong. Exits 0 if all is well, 1 if not, 2 if it cannot tell."""
    import msgspec

    from sayso_approvals.archive import verifier
    from sayso_approvals.archive.signatures import Checkpoint, PublicKey

    try:
        folder = _folder(path)
        if pinned is None:
            public = _key_in(folder)
        else:
            public = PublicKey(_given(pinned))
        checkpoints: list[Checkpoint] = []
        for anchor in anchors or ():
            checkpoints += Checkpoint.parse_all(_given(anchor))
        with Bar("Verifying") as bar:
            bar.total = folder.size()
            proof = verifier.verify(folder, public, checkpoints, bar.advance)
    except Unreadable as error:
        raise BadInput(str(error)) from error
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be read ({error.strerror}). Check its permissions.") from error
    if proof.ok and pinned is None and not checkpoints:
        proof.notes.append("The key came from the folder itself. Pin the one that you trust with --key.")
    if proof.ok and not checkpoints:
        proof.notes.append("To show that the end was not cut off, give a recent --checkpoint.")
    print_result(msgspec.to_builtins(proof), _told(proof), as_json=as_json)
    if not proof.ok:
        raise typer.Exit(Exit.FAILED)


def key(path: Where = "", as_json: AsJson = False) -> None:
    """Print the archive's public key. Keep it where the archive's host cannot change it."""
    text = _key_in(_folder(path)).text
    print_result({"key": text}, text, as_json=as_json)


def checkpoint(path: Where = "", as_json: AsJson = False) -> None:
    """Print the latest checkpoint. Kept elsewhere, it shows later that nothing up to now was cut off."""
    from sayso_base.times import iso

    folder = _folder(path)
    found = folder.last_signed()
    if found is None:
        raise NotFound(f"{folder.path} holds no checkpoint yet. `sayso status` says if the archiver is running.")
    _, link = found
    public = _key_in(folder)
    if not (link.intact and link.checkpoint and public.signed(link.checkpoint)):
        raise Unreadable(f"The last checkpoint in {folder.path} is not good. Run `sayso audit verify`.")
    about = {"checkpoint": str(link.checkpoint), "seq": link.seq, "at": iso(link.moment), "key": public.text}
    print_result(about, str(link.checkpoint), as_json=as_json)


def _folder(path: str) -> "Folder":
    from sayso_approvals.archive.folder import Folder

    if path:
        folder = Folder(expand(path))
    else:
        from sayso.config.config import Config

        folder = Folder(Config(Home()).archive)
    if folder.path.is_file():
        raise BadInput(f"{folder.path} is one file, and the chain runs through all of them. Give its folder.")
    if not folder.label() and not folder.files():
        raise BadInput(f"There is no archive in {folder.path}. Give the folder that holds the daily .jsonl files.")
    return folder


def _key_in(folder: "Folder") -> "PublicKey":
    from sayso_approvals.archive.signatures import PublicKey
    from sayso_base.settings import read_text

    try:
        return PublicKey(read_text(folder.key_file))
    except BadInput as error:
        raise BadInput(f"{folder.key_file} is missing or damaged. Restore it, or give `verify` the --key.") from error


def _given(value: str) -> str:
    """The text itself, or that of the file which it names."""
    from sayso_base.settings import read_text

    is_text = "ed25519:" in value or "sayso1." in value or not value.strip()
    if is_text and not os.path.isfile(value):  # noqa: PTH113
        return value
    return read_text(expand(value))


def _told(proof: "Proof") -> str:
    if fault := proof.fault:
        lines = [f"FAILED. {fault.message}"]
        if fault.file:
            lines.append(f"  At line {fault.line} of {fault.file}.")
        if proof.records:
            lines.append(f"  Records {proof.first} to {proof.last} are good.")
        return "\n".join(lines)
    return "\n".join(
        [
            f"Verified {proof.records:,} records ({proof.first} to {proof.last}), from {proof.since} to {proof.until}.",
            f"  Key         {proof.key}",
            f"  Checkpoint  {proof.checkpoint}",
            *proof.notes,
        ]
    )
