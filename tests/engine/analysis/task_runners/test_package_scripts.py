import json

import pytest

HOOKED = ["prex", "x", "postx"]
INSTALLING = ["preinstall", "install", "postinstall"]


def package(*names, scripts=None, **fields):
    return json.dumps({"scripts": {name: f"step {name}" for name in names} | (scripts or {}), **fields})


@pytest.mark.parametrize(
    ("line", "steps"),
    [
        ("npm run x", HOOKED),
        ("npm --loglevel silent run-script x", HOOKED),
        ("npm run x a --quiet -- --b 'c d'", ["prex", "x a --b c d", "postx"]),
        ("npm run x --ignore-scripts", ["x"]),
        ("npm run x --help", []),
        ("npm run", []),
        ("npm run missing", []),
        ("npm x", []),
        ("npm t", ["pretest", "test"]),
        ("npm restart", ["stop", "start"]),
        ("npm ci", [*INSTALLING, "prepare"]),
        ("npm install --ignore-scripts", []),
        ("npm install left-pad", []),
        ("npm pack", ["prepack", "prepare"]),
        ("npm version patch", ["postversion"]),
        ("npm version", []),
        ("pnpm x --b", ["prex", "x --b", "postx"]),
        ("pnpm run '/^lint:.*/'", ["lint:js", "lint:css", "lint:css:fix"]),
        ("pnpm i", [*INSTALLING, "prepare"]),
        ("yarn x -- a", ["prex", "x a", "postx"]),
        ("yarn --ignore-scripts run x", HOOKED),
        ("yarn", [*INSTALLING, "prepare"]),
        ("yarn run step installed", ["installed"]),
        ("yarn step installed", ["installed"]),
        ("bun run x", HOOKED),
        ("bun start", ["start"]),
        ("bun test", []),
        ("node --run x -- a", ["x a"]),
        ("corepack pnpm x", HOOKED),
        ("npx run-s x start", [*HOOKED, "start"]),
        ("run-p 'lint:*'", ["lint:js", "lint:css"]),
        ("npm-run-all -p 'lint:**'", ["lint:js", "lint:css", "lint:css:fix"]),
        ("run-s 'start -- --port {1}' -- 80", ["start --port 80"]),
        ("concurrently -n a,b npm:start 'step beside'", ["start", "beside"]),
        ("concurrently 'npm:lint:*(!fix)'", ["lint:js", "lint:css"]),
        ("deno task start", ["start"]),
    ],
)
def test_each_tool_runs_the_scripts_that_it_really_does(project, line, steps):
    names = "test pretest start stop prepare prepack postversion lint:js lint:css lint:css:fix"
    project.write("package.json", package(*HOOKED, *INSTALLING, *names.split()))
    assert project.steps(line) == steps


@pytest.mark.parametrize(
    ("line", "files"),
    [("yarn x", {".yarnrc.yml": "nodeLinker: pnp\n"}), ("npm run x", {".npmrc": "ignore-scripts=true\n"})],
)
def test_a_projects_settings_can_turn_pre_and_post_scripts_off(project, line, files):
    project.add({"package.json": package(*HOOKED), **files})
    assert project.steps(line) == ["x"]


@pytest.mark.parametrize("listed_in", ["package.json", "pnpm-workspace.yaml"])
@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("npm run x", ["."]),
        ("cd apps/web/src && npm run x", ["apps/web"]),
        ("npm run x --prefix apps/api", ["apps/api"]),
        ("pnpm -C apps/api x", ["apps/api"]),
        ("yarn --cwd apps/api x", ["apps/api"]),
        ("bun run --cwd=apps/api x", ["apps/api"]),
        ("npm run x -w @shop/web", ["apps/web"]),
        ("npm run x --workspace=apps/api", ["apps/api"]),
        ("npm run x -ws", ["apps/api", "apps/web", "libs/deep/ui"]),
        ("pnpm -r --filter '!api' x", ["apps/web", "libs/deep/ui"]),
        ("pnpm --filter web... run x", ["apps/web", "libs/deep/ui"]),
        ("pnpm -F '...^ui' x", ["apps/web"]),
        ("pnpm --filter './apps/*' x", ["apps/api", "apps/web"]),
        ("cd apps/api && pnpm -w x", ["."]),
        ("yarn workspace api x", ["apps/api"]),
        ("yarn workspaces foreach --include 'a*' run x", ["apps/api"]),
        ("bun --filter '@shop/*' run x", ["apps/web"]),
        ("turbo run x --filter=api", ["apps/api"]),
        ("lerna run x --scope ui", ["libs/deep/ui"]),
        ("pnpm -F api exec step", ["apps/api"]),
        ("npm exec -w api -- step", ["apps/api"]),
        ("yarn workspace api step", ["apps/api"]),
    ],
)
def test_a_script_runs_in_its_own_packages_folder(project, listed_in, line, folders):
    project.add(
        {
            "package.json": package("x"),
            "apps/web/package.json": package("x", name="@shop/web", dependencies={"ui": "*"}),
            "apps/api/package.json": package("x", name="api"),
            "apps/old/package.json": package("x", name="old"),
            "libs/deep/ui/package.json": package("x", name="ui"),
            "libs/node_modules/other/package.json": package("x", name="other"),
        }
    )
    lists = {
        "package.json": package("x", workspaces=["apps/*", "libs/**", "!apps/old"]),
        "pnpm-workspace.yaml": "packages:\n  - apps/* # sites\n  - 'libs/**'\n  - \"!apps/old\"\ncatalog:\n  a: b\n",
    }
    project.write(listed_in, lists[listed_in])
    assert project.folders(line) == folders


def test_scripts_that_call_each_other_are_followed_and_a_cycle_ends(project):
    project.write("package.json", package(scripts={"a": "step a && yarn b", "b": "step b; npm run a -- again"}))
    assert set(project.steps("npm run a")) == {"a", "b"}


def test_a_script_gets_the_lines_variables_and_the_packages_config(project):
    project.write("package.json", package(scripts={"x": "step $A $npm_package_config_b $C"}, config={"b": "two"}))
    assert project.steps("A=one npm run x") == ["one two ?"]


def test_a_script_named_after_a_program_does_not_hide_that_program(project):
    project.write("package.json", package(scripts={"prisma": "node tools/prisma.js"}))
    assert project.verdict(command="yarn prisma migrate reset").level == "ask"


def test_a_workspaces_scripts_do_not_hide_its_publishing(project):
    project.add({"package.json": package(workspaces=["a"]), "a/package.json": package("prepack", name="a")})
    assert project.rules("yarn workspace a publish") == {"release.publish"}
    assert project.rules("yarn workspace a npm publish --dry-run") == set()


def test_a_script_whose_name_is_not_known_passes(project):
    project.write("package.json", package("x"))
    assert project.rules('yarn run "$NAME"') == set()


def test_deno_runs_a_tasks_dependencies_first(project):
    tasks = '{"tasks": {"a": "step a", /* last */ "b": {"command": "step b", "dependencies": ["a", "b"]},}}'
    project.write("deno.jsonc", tasks)
    assert project.steps("deno task b now") == ["a", "b now"]


@pytest.mark.parametrize(
    ("line", "steps"),
    [("composer b", ["a", "b"]), ("composer run-script a -- now", ["a now"]), ("composer install", ["a"])],
)
def test_composer_runs_scripts_and_their_references(project, line, steps):
    scripts = {"a": "step a", "b": ["@a", "Shop\\Setup::run", "@b", "step b"], "post-install-cmd": "@a"}
    project.write("composer.json", json.dumps({"scripts": scripts}))
    assert project.steps(line) == steps
