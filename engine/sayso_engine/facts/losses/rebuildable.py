"""What can be made again: build output, caches and installed dependencies. It is asked only about untracked things."""

import os
import re

from sayso_engine.analysis.paths import Places, is_temp, within
from sayso_engine.model.arguments import option_set

_TOOLS_FOLDERS = option_set(
    "node_modules bower_components __pycache__ __pypackages__ site-packages .venv .tox .nox .eggs .mypy_cache "
    ".pytest_cache .ruff_cache .import_linter_cache .hypothesis .pytype .pyre .ipynb_checkpoints htmlcov .nyc_output "
    ".next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .turbo .nx .vite .parcel-cache .pnpm-store "
    ".sass-cache .jekyll-cache .cache .ccache .gradle .terraform .terragrunt-cache .serverless .aws-sam cdk.out "
    ".dart_tool .stack-work dist-newstyle elm-stuff .zig-cache zig-cache zig-out .build DerivedData CMakeFiles .swc "
    "autom4te.cache storybook-static playwright-report .pixi"
)
_TOOLS_PATTERN = re.compile(r".+\.(?:egg-info|dist-info|dSYM)|cmake-build-.+")
_TAGS = ("CACHEDIR.TAG", "CMakeCache.txt", "conda-meta", "meson-private", "Manifest.lock")
"""Tools leave these in the folders that they fill."""
_IN_AN_ENVIRONMENT = option_set(
    "pyvenv.cfg bin lib lib64 include share etc man src local docs CACHEDIR.TAG .gitignore .lock .DS_Store"
)
_SOURCE = re.compile(r".*\.(?:py|sh|go|rs|rb|c|cc|cpp|java|tsx|(?<!\.d\.)ts)|Dockerfile", re.DOTALL)
_HOME_CACHES = re.compile(
    r"~/(?:\.npm|\.yarn/berry/cache|\.bun/install/cache|\.local/share/pnpm/store|\.m2/repository|\.ivy2/cache"
    r"|\.gradle/(?:caches|daemon|wrapper)|\.cargo/(?:registry|git)|go/pkg|\.nuget/packages|\.pub-cache|\.node-gyp"
    r"|\.conda/pkgs|\.composer/cache|\.cache|Library/Caches|Library/pnpm/store)(?:/|$)"
)
_OUTPUT = option_set("build _build dist")
_OUTPUT_OF_A_PROJECT = _OUTPUT | option_set("target coverage test-results _site")
"""These count beside a project's manifest."""
_OUTPUT_IF_IGNORED = _OUTPUT_OF_A_PROJECT | option_set(
    "out builddir Pods bin obj lib esm cjs es types vendor deps third_party gen generated __generated__ public site "
    "debug release Debug Release tmp temp .tmp cache log logs .deps .libs .bundle .yarn"
)
_BUILD_VARIANT = re.compile(r"(?:build|dist)[-_.].+|.+[-_.](?:build|dist|cache)")
_MANIFESTS = option_set(
    ".git package.json pyproject.toml setup.py Cargo.toml go.mod pom.xml build.gradle build.gradle.kts build.sbt "
    "Makefile CMakeLists.txt meson.build mix.exs Gemfile composer.json pubspec.yaml conf.py"
)
_PERSONAL = re.compile(r"~/(?:Documents|Downloads|Desktop|Pictures|Movies|Music|Videos)/")

_MADE_FILE = re.compile(
    r".*(?:\.(?:py[cod]|o|lo|la|class|gcda|gcno|gcov|profraw|profdata|pprof|gch|tsbuildinfo|js\.map|css\.map|swp|swo|pid|rej|aux|synctex\.gz))"
    r"|\.DS_Store|Thumbs\.db|\.coverage(?:\..+)?|coverage\.(?:xml|out|json|html)|\.pnp\.(?:cjs|loader\.mjs)|lcov\.info|junit\.xml|\.eslintcache"
    r"|nohup\.out|a\.out|config\.(?:status|cache)|CMakeCache\.txt|compile_commands\.json|npm-debug\.log.*",
    re.DOTALL,
)
_LOCK_FILE = re.compile(
    r"(?:package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|go\.sum|.+\.lockb?|\.terraform\.lock\.hcl"
)
_MADE_IN_A_PROJECT = re.compile(r".*\.(?:log(?:\.\d+)?|tmp|orig|so|dylib|dll|exe|a|whl|prof|tfplan)|.*~", re.DOTALL)
_MADE_IF_IGNORED = re.compile(
    r".*\.(?:min\.(?:js|css)|d\.ts|d|map|jar|war|wasm|elf|hex|apk|deb|rpm|vsix|tgz|pb\.go|generated\.\w+|cache|out|test)|.*_pb2\w*\.pyi?|tags",
    re.DOTALL,
)
_COMPILED_FROM = {".js": (".ts", ".tsx", ".coffee"), ".css": (".scss", ".sass", ".less"), ".pdf": (".tex",)}
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_DATA = re.compile(
    r".*/(?:\.env(?:\.[^/]*)?|\.dev\.vars|[^/]*\.(?:sqlite3?|db|duckdb|rdb|tfstate|kdbx)|uploads/.*)", re.DOTALL
)
_LIKELY_DATA = re.compile(
    r"(?:.*/)?(?:data|datasets?|db|pgdata|storage|media|backups?|dumps?|notes|secrets|certs|checkpoints)/.*"
    r"|.*\.(?:csv|tsv|parquet|jsonl|dump|sql|xlsx?|docx?|ipynb|pem|key|ckpt|safetensors)",
    re.DOTALL,
)


def is_tools_name(name: str) -> bool:
    """Whether only a tool would give a folder this name."""
    return name in _TOOLS_FOLDERS or bool(_TOOLS_PATTERN.fullmatch(name))


def is_tools_folder(path: str, places: Places) -> bool:
    """Whether a tool fills this folder by itself, so that nothing in it needs a look."""
    if is_tools_name(os.path.basename(path)) or _HOME_CACHES.match(places.portable(path)):
        return True
    # `python -m venv .` and `cmake .` leave their tags among a project's own files.
    if os.path.exists(f"{path}/pyvenv.cfg"):
        return _IN_AN_ENVIRONMENT.issuperset(_names_in(path))
    return _has_any(path, _TAGS) and not _has_any(path, _MANIFESTS - {"Makefile"}) and not _has_source(path)


def is_output_folder(path: str, places: Places, *, is_ignored: bool, is_in_repository: bool) -> bool:
    """Whether a folder's name and place say that it is build output. People sometimes keep other things there."""
    parent, name = os.path.split(path)
    if is_ignored:
        return name in _OUTPUT_IF_IGNORED or bool(_BUILD_VARIANT.fullmatch(name))
    if name not in _OUTPUT_OF_A_PROJECT or _has_source(path):
        return False
    if name in _OUTPUT and not is_in_repository and not _PERSONAL.match(places.portable(path)):
        return True
    return _has_any(parent, _MANIFESTS)


def is_made_name(name: str) -> bool:
    """Whether a file of this name is a tool's output, wherever it lies."""
    return bool(_MADE_FILE.fullmatch(name))


def is_lock_file(name: str) -> bool:
    """Whether a package manager writes this file. Even its uncommitted changes can be made again."""
    return bool(_LOCK_FILE.fullmatch(name))


def is_made_file(path: str, *, is_ignored: bool, is_in_project: bool) -> bool:
    """Whether a regular file is a tool's output."""
    name = os.path.basename(path)
    if is_made_name(name) or is_lock_file(name):
        return True
    if not is_in_project:
        return False
    if _MADE_IN_A_PROJECT.fullmatch(name) or _is_compiled(path):
        return True
    if not is_ignored:
        return False
    stem, suffix = os.path.splitext(path)
    has_source = any(os.path.exists(stem + each) for each in _COMPILED_FROM.get(suffix, ()))
    return has_source or bool(_MADE_IF_IGNORED.fullmatch(name))


def is_data(path: str) -> bool:
    """Whether a file is a database, an upload or a `.env`."""
    return bool(_DATA.fullmatch(path))


def is_no_output(path: str) -> bool:
    """Whether a file is worth keeping even in a folder of build output."""
    return is_data(path) or path.endswith((".dump", ".ckpt", ".safetensors"))


def is_likely_data(name: str) -> bool:
    """Whether a path within a project looks more like someone's data than like a script's output."""
    return bool(_LIKELY_DATA.fullmatch(name))


def is_scrap(path: str, places: Places) -> bool:
    """Whether a path is in a temp folder, and not in a home or a workspace that happens to be there."""
    if not is_temp(path) or within(path, places.home):
        return False
    return not (is_temp(places.workspace) and within(path, places.workspace))


def _has_any(folder: str, names: tuple[str, ...] | frozenset[str]) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in names)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _has_source(folder: str) -> bool:
    return any(map(_SOURCE.fullmatch, _names_in(folder)))


def _is_compiled(path: str) -> bool:
    if not os.access(path, os.X_OK | os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4) in _PROGRAM_STARTS
