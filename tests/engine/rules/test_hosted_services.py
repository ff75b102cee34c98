"""What the rules about hosted services promise together. Each rule's own examples are run by `test_catalog.py`."""

import pytest

from sayso_engine.model.arguments import Arguments
from tests.support.engine.rule_examples import RULES

SUBJECTS = ("data.", "db.", "infra.", "release.", "service.")


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("stripe --project-name list customers delete cus_1", "service.payments"),
        ("restic -r s3:backups --password-file p --host web forget --keep-last 1", "data.backups"),
        ("vault kv put -address https://vault.example.com -mount app db a=b", "service.secret_store"),
        ("nats --context list --timeout 5s stream rm ORDERS -f", "data.queues"),
        ("gcloud --project list --quiet sql instances failover main", "infra.cloud"),
        ("az --subscription show vm restart -g shop -n web", "infra.cloud"),
        ("databricks --profile auth jobs cancel-all-runs", "data.platform"),
        ("op --account list item delete db", "service.secret_store"),
        ("heroku -a web maintenance:on", "infra.hosting"),
        ("terraform -chdir=shop apply -var help", "infra.terraform"),
        ("duplicacy -verbose prune -id shop -keep 0:7", "data.backups"),
    ],
)
def test_options_before_a_subcommand_hide_nothing(judge, line, rule):
    assert rule in judge(line).rules


@pytest.mark.parametrize(
    "line",
    [
        "stripe refunds list --limit 3",
        "stripe refunds create --help",
        "stripe help subscriptions cancel",
        "fly help volumes destroy",
        "fly logs -a restart",
        "gcloud compute instances list --filter stop",
        "az group show --name swap",
        "aws cloudfront create-invalidation help",
        "aws ec2 cancel-spot-instance-requests --dry-run",
        "borg prune --dry-run --list --keep-daily 7 repo",
        "duplicity remove-older-than 1Y file:///backups",
        "octodns-sync --config-file zones.yaml",
        "kafka-consumer-groups --reset-offsets --group a --to-earliest --all-topics",
        "vault operator rekey -status",
        "mutt -f imaps://ana@mail.example.com",
        "bq query --dry_run 'create or replace table a.b as select 1'",
    ],
)
def test_looking_help_and_dry_runs_are_allowed(judge, line):
    assert judge(line).rules == ()


@pytest.mark.parametrize(
    "line",
    [
        "docker compose down && docker rm -f web && docker rmi web:old && docker network rm dev",
        "supabase start && supabase migration up && supabase stop",
        "wrangler d1 migrations apply shop --local",
        "npx knex migrate:rollback && npx sequelize db:migrate:undo",
        "migrate -path db -database postgres://localhost/shop down 1",
        "stripe trigger customer.subscription.deleted",
        "vagrant halt; colima stop; minikube stop",
        "temporal server start-dev",
        "vault server -dev",
        "echo Done | mail -s Report root",
        "split -l 100 rows.csv part-",
    ],
)
def test_local_development_is_allowed(judge, line):
    assert judge(line).rules == ()


@pytest.mark.parametrize(
    "statement",
    [
        "DROP FOREIGN TABLE remote_orders",
        "select 1; drop function total(int)",
        "INSERT OVERWRITE TABLE orders SELECT * FROM staged",
        "ALTER TABLE orders TRUNCATE PARTITION p2020",
        "PURGE BINARY LOGS BEFORE now()",
        "RESTORE DATABASE shop FROM DISK = @file WITH REPLACE",
        "DROP MEASUREMENT cpu",
    ],
)
def test_other_dialects_destructive_statements_ask(judge, statement):
    assert "db.destructive_sql" in judge(tool="mcp__db__query", sql=statement).rules


def test_a_command_meets_one_services_rule_so_that_setting_it_settles_the_command(judge):
    twice = []
    for rule in RULES:
        if not rule.id.startswith(SUBJECTS):
            continue
        for line in rule.matches:
            if line.startswith("mcp__"):
                continue
            met = {name for name in judge(line).rules if name.startswith(SUBJECTS)}
            if met != {rule.id}:
                twice.append((line, met))
    assert twice == []


def test_the_value_of_an_ssh_option_is_not_the_host():
    assert Arguments("ssh", ["-B", "eth0", "-P", "tag", "web"]).operands == ["web"]
