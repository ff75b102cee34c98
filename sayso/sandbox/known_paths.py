"""The paths that the sandbox knows by name. One that ends in `/` is a folder."""

CACHES = {
    ".cache/pip": "pip",
    ".cache/uv": "uv",
    ".cache/pypoetry": "poetry",
    ".cache/pdm": "pdm",
    ".npm": "npm",
    ".cache/yarn": "yarn",
    ".yarn/berry/cache": "",
    ".cache/pnpm": "pnpm",
    ".local/share/pnpm/store": "pnpm",
    ".cache/node-gyp": "",
    ".cache/deno": "deno",
    ".bun/install/cache": "bun",
    ".cache/go-build": "go",
    "go/pkg": "go",
    ".cargo/registry": "cargo",
    ".cargo/git": "cargo",
    ".m2/repository": "mvn",
    ".gradle/caches": "gradle",
    ".nuget/packages": "dotnet",
    ".cache/composer": "composer",
    ".cache/ccache": "ccache",
    ".cache/sccache": "sccache",
}
"""Each with the program for which it is made if it is missing. Not all of ~/.cache: shells run scripts from there."""

CREDENTIALS = """
    .ssh .gnupg .aws .azure .oci .kube .docker .colima .lima .orbstack .netrc .git-credentials .npmrc .pypirc .pgpass
    .my.cnf .s3cfg .boto .vault-token .terraformrc .terraform.d/credentials.tfrc.json .password-store .1password .kaggle
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
    .fly/config.yml .wrangler/config .cache/huggingface/token .cache/git/credential .git-credential-cache
    .config/gcloud .config/gh .config/glab-cli .config/git/credentials .config/doctl .config/rclone .config/op
    .config/sops .config/netlify .config/containers/auth.json .config/github-copilot .local/share/keyrings .Xauthority
    .mozilla .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge
    Library/Keychains Library/Cookies
"""
SYSTEM_CREDENTIALS = ("/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/var/snap/lxd/common/lxd/unix.socket")

PROJECT_SETTINGS = (
    ".sayso.toml",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
    ".opencode/",
    "opencode.json",
    "opencode.jsonc",
)
PROJECT_PROGRAMS = (".mcp.json", ".claude/hooks", ".cursor/mcp.json")
"""What agents start outside the sandbox. Unlike the settings, these are kept only if they exist."""
OPENCODE_SETTINGS = "opencode.json opencode.jsonc plugin/ plugins/"
AGENT_FOLDERS = (".claude", ".codex", ".gemini", ".cursor")
START_UP = """
    .profile .bashrc .bash_profile .bash_login .zshenv .zprofile .zshrc .config/fish .gitconfig .config/git
    .config/systemd .config/autostart Library/LaunchAgents
"""

SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS", "TMUX")


class AgentFiles:
    def __init__(self, folder: str, settings: str, logins: list[str], more_state: list[str]) -> None:
        self.settings = [f"{folder}/{name}" for name in settings.split()]
        self.logins = logins
        self.state = [f"{folder}/", *more_state]


def agent_files(home: str, environ: dict[str, str]) -> dict[str, AgentFiles]:
    def moved(variable: str, default: str) -> str:
        return environ[variable] if environ.get(variable, "").startswith("/") else default

    claude, codex = moved("CLAUDE_CONFIG_DIR", f"{home}/.claude"), moved("CODEX_HOME", f"{home}/.codex")
    gemini, config = moved("GEMINI_CLI_HOME", home) + "/.gemini", moved("XDG_CONFIG_HOME", f"{home}/.config")
    account = moved("CLAUDE_CONFIG_DIR", home) + "/.claude.json"
    data = moved("XDG_DATA_HOME", f"{home}/.local/share") + "/opencode"
    state = moved("XDG_STATE_HOME", f"{home}/.local/state") + "/opencode"
    cache = moved("XDG_CACHE_HOME", f"{home}/.cache") + "/opencode"
    return {
        "claude-code": AgentFiles(
            claude,
            "settings.json settings.local.json hooks/ plugins/",
            [f"{claude}/.credentials.json", account],
            [account],
        ),
        "codex": AgentFiles(codex, "hooks.json config.toml", [f"{codex}/auth.json"], []),
        "gemini": AgentFiles(gemini, "settings.json extensions/", [f"{gemini}/oauth_creds.json"], []),
        "cursor": AgentFiles(f"{home}/.cursor", "hooks.json", [f"{config}/cursor/auth.json"], [f"{config}/cursor/"]),
        "opencode": AgentFiles(
            f"{config}/opencode",
            f"{OPENCODE_SETTINGS} config.json",
            [f"{data}/auth.json"],
            [f"{data}/", f"{state}/", f"{cache}/"],
        ),
    }
