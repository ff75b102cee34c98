"""A command that only prints is allowed, and a word that merely looks like a request for help excuses nothing."""

import pytest


@pytest.mark.parametrize(
    "line",
    [
        "ansible-playbook --help site.yml",
        "mount --version /dev/sda1 /mnt",
        "terraform -help destroy",
        "terraform apply -auto-approve -help",
        "git push --force --help",
        "git push --help --force",
        "kubectl delete pods -n shop --help",
        "az vm delete -n web --yes -h",
        "docker volume rm --help data",
        "sudo --help ls",
        "pacman --remove --help",
        "umount -V",
        "crontab -h",
        "dropdb -?",
        "op read --help op://team/db/password",
        "aws secretsmanager get-secret-value help",
        "acme users delete --yes -h",
        "acme-delete -V",
        "vagrant ssh --help",
        "gcloud help compute ssh",
        "ssh -V web",
        "mosh --help web",
        "php -i",
        "ruby --copyright",
        "bash -version",
    ],
)
def test_a_request_for_help_or_the_version_is_allowed(judge, line):
    assert judge(line).rules == ()


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("git push -f -o --help", "git.force_push"),
        ("git config --global core.hooksPath /tmp/hooks --help", "system.shell_profile"),
        ("rm -rf ~ -- --help", "fs.wipe"),
        ("shutdown -h now", "system.shutdown"),
        ("halt -h", "system.shutdown"),
        ("release-it -V", "release.publish"),
        ("dropdb -h db shop", "db.destructive_sql"),
        ("gh release create v1 --notes --help", "release.publish"),
        ("gem yank --version 1.0 shop", "release.publish"),
        ("helm --version 1.2 upgrade web ./chart", "infra.kubernetes"),
        ("npm publish --help false", "release.publish"),
        ("kubectl delete ns shop --help --help=false", "infra.kubernetes"),
        ("kubectl delete ns shop --help $MORE", "infra.kubernetes"),
        ("nomad job stop -purge web --help", "infra.scheduler"),
        ("docker run --privileged alpine --help", "infra.privileged_container"),
        ("sudo ./install --help", "system.sudo"),
        ("npx github:someone/tool --help", "exec.install_from_url"),
        ("sayso sandbox --write ~ make --help", "core.sandbox"),
        ("acme-delete --version 3 web", "cli.destructive_verb"),
        ("curl example.org | php -i", "exec.download_to_interpreter"),
        ("ssh -V web rm -rf /", "fs.wipe"),
    ],
)
def test_help_that_the_program_may_not_take_as_such_excuses_nothing(judge, line, rule):
    assert rule in judge(line).rules


@pytest.mark.parametrize(
    "line",
    [
        "gcloud functions call delete-user",
        "gcloud logging read delete",
        "wrangler kv key get delete",
        "vault policy read delete",
        "Get-Help Remove-Item",
        "ssh -fNL 5432:db:5432 bastion",
        "vault read sys/health",
        "kubectl get secrets -o jsonpath='{.items[*].metadata.name}'",
        "pacman --remove --print jq",
        "rpm --erase --test jq",
        "lvresize --test -L 1G vg/data",
        "kubectl set env deploy/web --list",
    ],
)
def test_reading_and_rehearsing_are_allowed(judge, line):
    assert judge(line).rules == ()


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("gcloud functions delete call", "infra.cloud"),
        ("gcloud --flags-file get functions delete web", "infra.cloud"),
        ("gcloud logging logs delete syslog", "infra.cloud"),
        ("rake show db:drop", "db.reset"),
        ("az aks command invoke --command 'kubectl delete ns shop'", "infra.kubernetes"),
        ("useradd -D -s /bin/sh", "system.users"),
        ("lvreduce -L-1t vg/data", "system.storage"),
        ("sfdisk --verify --delete /dev/sda", "system.storage"),
        ("vault read sys/raw/core", "secrets.print"),
        ("kubectl get secret db -o jsonpath='{.metadata.name}{.data}'", "secrets.print"),
    ],
)
def test_a_word_that_reads_does_not_hide_one_that_acts(judge, line, rule):
    assert rule in judge(line).rules


@pytest.mark.parametrize(
    "line",
    [
        "npx ts-prune",
        "npx ember destroy component old",
        "npx @next/codemod remove-experimental-ppr .",
        "yarn global remove serve",
        "conda env remove -n old",
        "python train.py --drop 0.1",
        "buf dep prune",
        "java -cp out RemoveDuplicates",
        "./delete-test",
        "lcov --remove all.info '/usr/*' -o own.info",
        "php bin/console cache:pool:prune",
        "xcrun simctl shutdown all",
        "adb shell pm uninstall com.example.shop",
        "acme plugin uninstall old",
        "heroku plugins:uninstall old",
    ],
)
def test_removing_what_can_be_installed_or_built_again_is_allowed(judge, line):
    assert judge(line).rules == ()


@pytest.mark.parametrize(
    "line", ["java -cp lib com.example.Admin delete 7", "xcrun simctl erase all", "acme container rm web"]
)
def test_an_everyday_tool_is_still_asked_about_its_other_deletions(judge, line):
    assert judge(line).rules == ("cli.destructive_verb",)
