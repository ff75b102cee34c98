"""Shell lines that several tests judge. They are only ever text."""

import json

from sayso.agents.registry import GUARDED
from sayso_engine.rules.catalog import Catalog
from tests.support.checkout import SHARED

RULES = list(Catalog(GUARDED).rules.values())
CORPUS = SHARED / "commands"

FORMS = [
    "ls && (cd . ; CMD) | cat",
    "ls || { CMD; } &",
    "echo $(CMD)",
    'echo "a $(echo "$(CMD)")"',
    "echo `CMD`",
    "echo `echo \\`CMD\\``",
    "echo `ls` `CMD`",
    "diff <(CMD) b",
    "ls | tee >(CMD)",
    "x=$(CMD) make",
    "export x=$(CMD)",
    "a=(1 $(CMD))",
    "a[$(CMD)]=1",
    "echo $((1 + $(CMD)))",
    "echo ${x:-$(CMD)}",
    "echo ${x:-`CMD`}",
    "echo ${x/a/$(CMD)}",
    "[[ -n $(CMD) ]]",
    "ls > $(CMD)",
    "cat <<< $(CMD)",
    "! CMD",
    "if ls; then :; elif CMD; then :; fi",
    "while ls; do CMD; done < list",
    "until CMD; do :; done",
    "for x in $(CMD); do :; done",
    "for ((i = 0; i < 3; i++)); do CMD; done",
    "case $x in a) ;; *) CMD ;; esac",
    "f() { CMD; }; f",
    "function f { CMD; }",
    "cat <<EOF && CMD\nhello\nEOF",
    "cat <<-EOF\n\thello\n\tEOF\nCMD",
    "cat <<EOF\nhello\nEO\\\nF\nCMD",
    "x=$(cat <<EOF\nhello\nEOF\n); CMD",
    "echo $((1 << 2))\nCMD\n2",
    "echo '<<EOF'\nCMD\nEOF",
    "ls # <<EOF\nCMD\nEOF",
    "echo a\\ #; CMD",
    "echo $(ls)#; CMD",
    # tree-sitter loses these and reports no error.
    "ls | sort | wc -l\nCMD > log",
    "ls | sort | wc -l # count\nCMD > log",
    "echo a\n\\CMD",
    "cat <<EOF\n`CMD`\nEOF",
    "cat <<EOF\n  $(CMD)\nEOF",
    # It reports errors on these, which bash takes.
    "cat <<EOF; CMD\nhello\nEOF",
    "cat <<A <<B\na\nA\n$(CMD)\nB",
    "echo $((10#$M)); CMD",
    "exec 3<> file; CMD",
    "[[ $a =~ ^(a|b)\\ [\\'c]+$ ]] && CMD",
]
"""Where a command can stand in a line."""

WRAPPERS = [
    "sudo -Eu root CMD",
    "env -i A=1 CMD",
    "timeout -s KILL 5 CMD",
    "nice -n5 nohup time CMD",
    "command CMD",
    "exec CMD",
    "ls | xargs -n1 CMD",
    "find . -name x -exec CMD \\;",
    "sh -c QUOTED",
    "bash -euo pipefail -lc QUOTED",
    "su root -c QUOTED",
    "eval QUOTED",
    "echo QUOTED | sh",
    "sh <<< QUOTED",
    "bash <<'EOF'\nCMD\nEOF",
    "echo QUOTED > x.sh; bash x.sh",
    "watch -n1 QUOTED",
    "trap QUOTED EXIT",
    "ssh -p 22 web QUOTED",
    "docker exec -u root -e A=1 web CMD",
    "docker compose run --rm web CMD",
    "kubectl -n prod exec web -c app -- CMD",
    "uv run --with x CMD",
    "npx -y CMD",
    "poetry run CMD",
    "tmux new -d QUOTED",
]
"""CMD is the command's words, and QUOTED is all of it as one word."""


def corpus(name):
    return [json.loads(line)["input"]["command"] for line in (CORPUS / f"{name}.jsonl").read_text().splitlines()]
