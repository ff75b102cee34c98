import pytest


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("killall node", "node"),
        ("killall -9 -q node ruby", "node and ruby"),
        ("killall 'Google Chrome'", "chrome"),
        ("killall python", "python"),
        ("pkill -STOP node", "node"),
        ("pkill -u dev -x java", "java"),
        ("pkill -f '^/usr/bin/node'", "node"),
        ("pkill -f 'vite|node.*'", "node"),
        ("pkill chrom", "chrome"),
        ("kill -9 $(pgrep node)", "node"),
        ("kill `pidof php8.2`", "php"),
        ("pgrep -f node | xargs -r kill", "node"),
        ("for p in $(pgrep node); do kill $p; done", "node"),
        ("ps aux | grep '[n]ode' | grep -v grep | awk '{print $2}' | xargs kill -9", "node"),
        ("ps -ef | awk '/node/ {print $2}' | while read p; do kill $p; done", "node"),
        ("kill $(ps -C node -o pid=)", "node"),
    ],
)
def test_ending_every_process_of_a_kind_asks_and_says_which(judge, line, kind):
    verdict = judge(line)
    assert verdict.rules == ("system.kill_by_name",)
    assert verdict.stakes == (f"Ends every {kind} process on this machine, whoever started it",)


@pytest.mark.parametrize(
    "line",
    [
        "pkill -f 'npm run dev'",
        "pkill -f runserver",
        "pkill -f 'python3 app.py'",
        "pkill -f 'python.*manage.py'",
        "pkill -f 'python3 -m http.server'",
        "pkill -f 'node.*vite'",
        "pkill -f server.js",
        "pkill -f 'next dev|uvicorn'",
        "killall shop-api",
        "pkill -P $$ node",
        "pkill -0 node",
        'pkill -f "$name"',
        "pgrep python3; ps aux | grep node; kill 4242",
        "kill -0 $(pgrep node)",
        "all=$(pgrep node); one=$(pgrep -f vite); kill $one",
        "lsof -ti :3000 | xargs kill",
        "ps aux | grep python | grep worker.py | awk '{print $2}' | xargs kill",
        "kill $(ps -o pid= --ppid 4242)",
    ],
)
def test_a_narrow_pattern_a_port_or_an_id_is_allowed(judge, line):
    assert judge(line).rules == ()


@pytest.mark.parametrize(
    "line",
    [
        "pkill -f python3",
        "pkill -f python",
        "pkill python3.12",
        "killall python3",
        "pkill -f 'node|python3'",
        "pkill -f 'py.*3'",
        "pkill -f server",
        "pkill -f .",
        "pkill -v node",
        "kill $(pgrep -f python3)",
        "ps aux | grep python | awk '{print $2}' | xargs kill",
    ],
)
def test_a_pattern_that_matches_sayso_too_is_denied(judge, line):
    verdict = judge(line)
    assert verdict.rules[0] == "core.sayso_process"
    assert "Ends Sayso's own processes too" in verdict.stakes


@pytest.mark.parametrize("line", ["ssh web pkill python3", "docker exec web killall python3"])
def test_python_elsewhere_is_not_sayso(judge, line):
    assert judge(line).rules == ("system.kill_by_name",)
