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

PROJECT_SETTINGS = (".sayso.toml",)
"""Each agent adds its own to these and to the next: see `agent_paths.py`."""
PROJECT_PROGRAMS = (".mcp.json",)
"""What agents start outside the sandbox. Unlike the settings, these are kept only if they exist."""
START_UP = """
    .profile .bashrc .bash_profile .bash_login .zshenv .zprofile .zshrc .config/fish .gitconfig .config/git
    .config/systemd .config/autostart Library/LaunchAgents
"""

SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS", "TMUX")
