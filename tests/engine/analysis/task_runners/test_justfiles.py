import pytest

JUSTFILE = """\
set positional-arguments
import 'more.just'
import? 'missing.just'
mod web

stage := "dev"
out := 'build' / stage + "-1"  # a comment
export REGION := env("AREA", "eu")
size := if stage == "prod" { "big" } else { "small" }
alias d := deploy

# The first recipe is the default.
first: (say "one") && (say out)
    @step first

[group('ship')]
deploy target=stage *flags: check
    -step deploy {{target}} {{ flags }} \\
        $REGION {{size}}

check:
    step check

@say word:
    step {{word}} $1

script:
    #!/usr/bin/env bash
    x=kept

    step $x

unknown:
    step {{env_var("OUT")}}/ {{uuid()}}/

[windows]
where:
    step windows

[unix]
[no-cd]
where:
    step unix

again: again
    just again
"""
FILES = {
    "justfile": JUSTFILE,
    "more.just": "import 'justfile'\nmore:\n\tstep more {{stage}}\n",
    "web/mod.just": "build:\n  step web\n",
    "docs/justfile": "set fallback\nset working-directory := 'site'\nv := `step tick`\nhtml:\n  step html\n",
}
PLAIN = [
    ("just", ["one one", "first", "build/dev-1 build/dev-1"]),
    ("just deploy", ["check", "deploy dev eu small"]),
    ("AREA=us just stage=prod d live -a -b", ["check", "deploy live -a -b us big"]),
    ("just --set stage qa --no-deps deploy", ["deploy qa eu small"]),
    ("just say hi check check", ["hi hi", "check"]),
    ("just script", ["kept"]),
    ("just where", ["unix"]),
    ("just more", ["more dev"]),
    ("just web build", ["web"]),
    ("just web::build", ["web"]),
    ("just docs/html", ["tick", "html"]),
    ("cd docs && just check", ["check"]),
    ("just --dry-run deploy", []),
    ("just --list", []),
]


@pytest.mark.parametrize(("line", "steps"), [*PLAIN, ("just unknown", ["?/ ?/"]), ("just again", [])])
def test_recipes_run_with_their_dependencies_and_values(project, line, steps):
    project.add(FILES)
    assert project.steps(line) == steps


@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("cd src && just check", ["."]),
        ("cd src && just where", ["src"]),
        ("just web build", ["web"]),
        ("just -f docs/justfile html", ["docs/site", "docs/site"]),
        ("just -f justfile -d src check", ["src"]),
    ],
)
def test_a_recipe_runs_in_its_own_folder(project, line, folders):
    project.add(FILES)
    assert project.folders(line) == folders


def test_a_recipe_in_another_language_is_read_as_that_language(project):
    code = "    #!/usr/bin/env python3\n    import os\n"
    project.write("justfile", f"a:\n{code}    os.system('npm publish')\nb:\n{code}    shutdown = 1\n")
    assert project.verdict(command="just a").level == "ask"
    assert project.verdict(command="just b").level == "allow"
