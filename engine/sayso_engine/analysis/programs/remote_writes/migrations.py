"""Programs that change a database without being given statements: migrations, seeds, restores and imports."""

import re
from itertools import pairwise

from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.remote_writes.marks import is_in_question, note_write
from sayso_engine.analysis.remote_effects.statements import calls_a_writing_method
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import Command, Input
from sayso_engine.model.arguments import option_set

_DJANGO = "migrate|loaddata|flush|reset_db|createsuperuser|clearsessions"
_WRITING_WORDS = {
    name: re.compile(rf"(?:^| )(?:{words})(?: |$)")
    for names, words in {
        "rails rake": r"(?:db|data):(?:migrate(?::(?!status)\w+)*|rollback|seed\S*|setup|prepare|create\S*|drop\S*"
        r"|reset|purge\S*|truncate_all|(?:schema|structure|fixtures):load)",
        "manage.py django-admin": _DJANGO,
        "artisan": r"migrate(?::(?!status)\w+)?|db:(?:seed|wipe)",
        "console": r"doctrine:(?:migrations:(?:migrate|execute)|schema:(?:update|drop|create)|fixtures:load)|d:m:m",
        "alembic": "upgrade|downgrade|stamp",
        "flask": "db (?:upgrade|downgrade|stamp)",
        "prisma": "migrate (?:deploy|dev|reset|resolve)|db (?:push|seed)",
        "knex": "migrate:(?:latest|up|down|rollback|unlock)|seed:run",
        "sequelize sequelize-cli": r"db:(?:migrate(?::undo\S*)?|seed\S*|create|drop)",
        "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm ace": "migration:(?:run|revert|up|down|fresh"
        "|rollback|refresh|reset)|schema:(?:sync|drop|update|fresh)|seeder:run|db:(?:seed|wipe)",
        "drizzle-kit": r"push\S*|migrate",
        "flyway": "migrate|undo|clean|repair|baseline",
        "liquibase": "update(?:-?[cC]ount|-to-tag)?|rollback(?:-?[cC]ount|-to-date)?|drop-?[aA]ll",
        "dbmate goose migrate sql-migrate node-pg-migrate db-migrate migrate-mongo": "up|down|(?:up|down)-to|up-by-one"
        "|migrate|rollback|redo|reset|drop|force|goto|load",
        "atlas hasura": "(?:migrate|schema|seed) (?:apply|down|clean)",
        "sqitch": "deploy|revert|rebase",
        "diesel sqlx": "(?:migration|migrate) (?:run|revert|redo)|database (?:reset|drop|setup)",
        "mix": r"ecto\.(?:migrate|rollback|drop|reset|create|setup|load)|run \S*seeds\.exs",
        "dotnet": "ef database (?:update|drop)",
        "dbt": "run|build|seed|snapshot|run-operation",
        "supabase": "db (?:push|reset)|migration (?:up|down|repair)",
        "wrangler": "migrations apply|time-travel restore",
        "bq": "load|insert|mk|update",
        "influx": "write|restore|delete",
        "pg_restore mongorestore mongoimport mysqlimport createdb dropdb": r"\S*",
    }.items()
    for name in names.split()
}
"""For each program, the operands with which it writes."""
_ONLY_SHOWS = option_set(
    "--help --version --dry-run --dryrun --dryRun --pretend --plan --sql --check --list --dump-sql --create-only "
    "--local"
)
_RUNS_CODE = option_set("runner r shell shell_plus tinker")
_A_CHANGING_SCRIPT = re.compile(r"(?:run[_-])?(?:db[_-])?(?:migrate|migrations?|seeds?|backfill)(?:[_-][\w-]+)?\.\w+")
_TAKE_THEIR_TARGET_IN_WORDS = option_set("pg_restore mongorestore mongoimport mysqlimport createdb dropdb bq influx")


def weigh_migration(scope: Scope, command: Command, program: str, words: list[str]) -> None:
    """Add the act of a write to production, if `program` makes one with these words."""
    if program in _WRITING_WORDS:
        if not is_in_question(scope, command) or not _writes(program, words):
            return
    elif not _A_CHANGING_SCRIPT.fullmatch(program) or not is_in_question(scope, command):
        return
    if not _ONLY_SHOWS.isdisjoint(words):
        return
    is_application = program not in _TAKE_THEIR_TARGET_IN_WORDS
    note_write(scope, command, _sources(program, words), is_application=is_application)


def _writes(program: str, words: list[str]) -> bool:
    if program == "pg_restore":
        # With no database it only prints the archive.
        return any(word.startswith("--dbname") or re.match("-[a-zA-Z]{0,4}d", word) for word in words)
    if not _RUNS_CODE.isdisjoint(words) and any(map(calls_a_writing_method, words)):
        return True
    operands = " ".join(word for word in words if not word.startswith("-") and " " not in word)
    return _WRITING_WORDS[program].search(operands) is not None


def _sources(program: str, words: list[str]) -> list[str]:
    """The word that says what is restored, which may well be a dump of production."""
    is_last_an_operand = len(words) > 1 and not words[-1].startswith("-")
    takes_last = words[-2:-1] in (["-d"], ["--dbname"], ["--db"], ["--uri"], ["-h"], ["--host"])
    if program in ("pg_restore", "mongorestore") and is_last_an_operand and not takes_last and "://" not in words[-1]:
        return words[-1:]
    if program == "createdb":
        return [word for before, word in pairwise(words) if before in ("-T", "--template")]
    return []


def _migration_tool(walk: Walk, command: Command, _: Input) -> None:
    weigh_migration(walk.scope, command, command.program, command.words[1:])


HANDLERS: Handlers = {" ".join(_WRITING_WORDS): _migration_tool}
