"""Tells a command's options from its operands, whether they are split, joined or long."""

_GREP = (
    "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir --max-count --context "
    "--after-context --before-context"
)
_RIPGREP = f"{_GREP} -g -t -T -r -j -M --glob --iglob --type --type-not --replace --ignore --ignore-dir"
_SSH = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_PIP = "-i -f -r -c -t --index-url --extra-index-url --find-links --proxy --index --default-index --trusted-host"
_NPM = "-w -C --proxy --https-proxy --registry --prefix --workspace --filter --cwd --tag"
_KUBECTL = "-n -c -f -l -o -k --namespace --context --kubeconfig --container --filename --selector --output --cluster"
_MYSQL = "-e -u -h -P -D -S --execute --user --host --port --database --socket"
_AWK = "-f -F -v -i --file"
_TAKE_A_VALUE = {
    program: frozenset(options.split())
    for programs, options in {
        "git": "-C -c -m -b -B -o -e -F --git-dir --work-tree --namespace --message --push-option --exclude "
        "--source --grep --author --format --pretty --exec",
        "grep egrep fgrep zgrep": _GREP,
        "rg ag ack": _RIPGREP,
        "sed gsed": "-e -f --expression --file",
        "awk gawk mawk": _AWK,
        "jq yq": "-f --arg --argjson --indent",
        "head tail": "-n -c",
        "cut": "-d -f -c -b",
        "sort": "-o -k -t --output",
        "cp mv ln": "-t -S --target-directory",
        "install": "-t -m -o -g --target-directory",
        "truncate shred": "-s -n -r --size",
        "tar": "-f -C -T -X --file --directory --exclude",
        "zip unzip": "-x -d -P",
        "ssh autossh": _SSH,
        "scp sftp": "-c -F -i -J -l -o -P -S -b",
        "rsync": "-e -f --rsh --exclude --include --filter --exclude-from",
        "curl": "-d -F -H -o -T -X -u -A -e -b -c -m -w -x -K -E -D -r --data --data-raw --data-binary --data-ascii "
        "--data-urlencode --json --form --form-string --header --output --output-dir --upload-file --request --user "
        "--user-agent --referer --cookie --cookie-jar --max-time --connect-timeout --write-out --proxy --config --url "
        "--cert --key --cacert --retry --retry-delay --unix-socket --resolve --dump-header --proto --netrc-file",
        "wget": "-O -o -P -U -T -t -e -i --output-document --directory-prefix --header --post-data --post-file "
        "--body-data --body-file --method --user-agent --timeout --tries",
        "nc ncat netcat": "-e -c -p -w -s -q -i -x -X --exec --sh-exec",
        "psql": "-c -f -d -h -p -U -v -o --command --file --dbname --host --port --username",
        "mysql mariadb mysqladmin": _MYSQL,
        "redis-cli valkey-cli": "-h -p -a -n -u -s -r -i --user --pass --pattern",
        "pip pip3 uv pipx": _PIP,
        "npm pnpm yarn bun": _NPM,
        "kubectl oc helm": _KUBECTL,
        "gh": "-X -R -f -F -b -t -H -q --method --repo --body --title --field --raw-field --jq --notes --search",
        "pkill killall": "-u -U -g -P -t --signal",
        "crontab": "-u",
        "mount": "-t -o",
    }.items()
    for program in programs.split()
}
_NONE: frozenset[str] = frozenset()


class Arguments:
    __slots__ = ("_valued", "firm", "flags", "operands", "values")

    def __init__(self, program: str, words: list[str]) -> None:
        self.flags: set[str] = set()
        """`-rf` gives itself, `-r` and `-f`. `--a=b` gives itself and `--a=`."""
        self.values: list[tuple[str, str]] = []
        """Each option that is known to have a value, with that value."""
        self.operands: list[str] = []
        self.firm: list[bool] = []
        """For each operand, whether it is sure not to be the value of an option that we do not know."""
        takes_a_value = _TAKE_A_VALUE.get(program, ())
        rest, firm = iter(words), True
        for word in rest:
            if word[:1] == "+" and program == "cargo":
                continue
            if word[:1] != "-" or word == "-":
                self.operands.append(word)
                self.firm.append(firm)
                firm = True
            elif word == "--":
                after = list(rest)
                self.operands += after
                self.firm += [True] * len(after)
            elif word in takes_a_value:
                self.flags.add(word)
                self.values.append((word, next(rest, "")))
                firm = True
            elif word[1] == "-":
                name, equals, value = word.partition("=")
                self.flags.update((word, name + equals))
                if firm := bool(equals):
                    self.values.append((name, value))
                elif name.startswith("--no-"):
                    self.flags.discard(f"--{name[5:]}")
            else:
                self.flags.add(word)
                firm = False
                for at, letter in enumerate(word[1:], 2):
                    self.flags.add(f"-{letter}")
                    if f"-{letter}" in takes_a_value:
                        self.values.append((f"-{letter}", word[at:] or next(rest, "")))
                        firm = True
                        break
        self._valued = {option for option, _ in self.values} if self.values else _NONE

    def leading(self, count: int) -> list[str]:
        """The first operands, where a subcommand is. One that may be an unknown option's value is not counted."""
        for at, is_firm in enumerate(self.firm):
            if is_firm:
                count -= 1
            if not count:
                return self.operands[: at + 1]
        return self.operands

    def has(self, *flags: str) -> bool:
        return not self.flags.isdisjoint(flags) or not self._valued.isdisjoint(flags)

    def value_of(self, *options: str) -> list[str]:
        return [value for option, value in self.values if option in options] if self.values else []
