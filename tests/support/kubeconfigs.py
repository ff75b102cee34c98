"""Kubeconfig files, as the tools that make clusters write them."""

import yaml

TOKEN = "plum-orchard-lantern"
SERVERS = {
    "kind-dev": "https://127.0.0.1:41234",
    "k3d-dev": "https://0.0.0.0:6550",
    "minikube": "https://localhost:32771",
    "docker-desktop": "https://kubernetes.docker.internal:6443",
    "kind-six": "https://[::1]:41234",
    "prod": "https://api.prod.example.org:6443",
    "tunnel": "https://127.0.0.1:8443",
    "kind-far": "https://10.0.0.7:6443",
}


def kubeconfig(current="kind-dev", servers=SERVERS, **cluster):
    """The text of a file with a context, a cluster and a user for each server. Only `prod` sets a namespace."""
    contexts = {name: {"cluster": f"{name}-cluster", "user": name} for name in servers}
    if "prod" in contexts:
        contexts["prod"]["namespace"] = "shop"
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": current,
            "contexts": [{"name": name, "context": each} for name, each in contexts.items()],
            "clusters": [
                {"name": f"{name}-cluster", "cluster": {"server": url, **cluster}} for name, url in servers.items()
            ],
            "users": [{"name": name, "user": {"token": TOKEN}} for name in servers],
        }
    )


def write_kubeconfig(home, text, name=".kube/config"):
    path = home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
