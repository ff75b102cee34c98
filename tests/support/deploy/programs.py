"""The programs that check `deploy/` and the example pipelines, fetched once into `.cache/`."""

import os
import subprocess

from channel_contracts.servers import from_conda_forge, installed
from tests.support.checkout import CHECKOUT

DEPLOY = CHECKOUT / "deploy"
_CONDA_FORGE = {
    "docker-compose": ("docker-compose", "5.5.1"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "kube-apiserver": ("kubernetes-server", "1.34.3"),
    "etcd": ("etcd", "3.4.16"),
    "terraform": ("terraform", "1.15.5"),
    "actionlint": ("actionlint", "1.7.12"),
}


def program(name):
    if name in _CONDA_FORGE:
        return from_conda_forge(*_CONDA_FORGE[name]) / name
    if name in ("prometheus", "promtool"):
        return installed("prometheus-deb", _unpack_prometheus) / "usr" / "bin" / name
    return name


def _unpack_prometheus(folder):
    """conda-forge's has no promtool, and installing Debian's would start a service."""

    def call(*command):
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    (folder / "lists" / "partial").mkdir(parents=True)
    own = "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"
    call("apt-get", *own, "update")
    # Newer releases package it apart.
    apart = call("apt-cache", *own, "search", "--names-only", "^promtool$").split()[:1]
    call("apt-get", *own, "download", "prometheus", *apart)
    for package in folder.glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder)


def attempt(home, name, *words, cwd=None, **env):
    env = {"HOME": str(home), "PATH": os.defpath, **env}
    command = [program(name), *words]
    return subprocess.run(command, cwd=cwd or home, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def run(*words, **more):
    done = attempt(*words, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
