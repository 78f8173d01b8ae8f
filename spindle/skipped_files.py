"""Recognise the files that are skipped in a folder, archive or mail: credentials and clutter."""

import os
import re
from pathlib import Path, PurePath

SKIPPED = "skipped, as a key or credential file"

_CLUTTER = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__pycache__", "node_modules", "__macosx"}
)
_CLUTTER_PREFIXES = (".", "~$")  # hidden, and the lock beside an open Office file

_DATA = r"\.(?:json|ya?ml|toml|ini|xml|csv|txt|cfg|conf|properties|db)"
_NAMES = (
    # Keys and key stores
    r"(?:.*[._-])?id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^.]*)?",
    r"ssh_host_\w+_key",
    r".*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn)",
    # Environments and Terraform
    r".*\.env|\.envrc|\.env\..*|.*\.env\.(?:local|dev|development|staging|prod|production)",
    r".*\.tfstate(?:\.\d+)?|.*\.tfvars(?:\.json)?",
    # What tools log in with
    r"[._]netrc|\.(?:pgpass|npmrc|pypirc|git-credentials|vault-token|dockercfg|s3cfg|my\.cnf)",
    rf"\.?htpasswd|kubeconfig|.*\.kubeconfig|\.?credentials|(?:.*[._-])?credentials{_DATA}",
    r"\.?secrets?\.(?:json|ya?ml|toml|ini|properties)",
    r"(?:client_secret|service[_-]?account).*\.json|.*accesskeys\.csv",
)
_BACKUP = r"(?:\.(?:bak|backup|old|orig|save)|~)?"
_NAME = re.compile(f"(?:{'|'.join(_NAMES)}){_BACKUP}", re.IGNORECASE)
# These have nothing secret in them, by convention.
_TEMPLATES = (".example", ".sample", ".template", ".dist")
# These have an ordinary name, and their folder tells what they are.
_IN_FOLDER = {(".docker", "config.json"), (".kube", "config"), ("gh", "hosts.yml")}
API_FOLDER = ".api"  # the HTTP server's, in the store; hidden, so that an ingest skips it
UPLOADS = "spindle-uploads"  # the folder in which the HTTP server reads uploaded files
# Of a folder of the night's backups. Ingesting them would copy one scope into another.
BACKUPS_SUFFIX = ".spindle-backups"


def is_clutter_name(name: str) -> bool:
    """Tell by its name whether a file or folder is hidden, or is only of use to a program."""
    is_backups = name.endswith(BACKUPS_SUFFIX)
    return name.startswith(_CLUTTER_PREFIXES) or name.lower() in _CLUTTER or is_backups


def is_credential_file(path: Path) -> bool:
    """Tell by its name whether a file holds keys or credentials, or is a link to one that does."""
    if has_credential_name(path):
        return True
    return os.path.islink(path) and has_credential_name(Path(os.path.realpath(path)))  # noqa: PTH114


def has_credential_name(path: PurePath) -> bool:
    """Tell the same by the name alone, without looking at the disk."""
    if path.name.endswith(_TEMPLATES):
        return False
    return _NAME.fullmatch(path.name) is not None or path.parts[-2:] in _IN_FOLDER


def is_upload(path: str) -> bool:
    """Tell whether a source came over HTTP. No copy is kept, so it is not looked for again."""
    return UPLOADS in path and UPLOADS in PurePath(path).parts


def upload_name(path: str) -> str | None:
    """Return an upload's name as its client knows it, such as `uploads/hr/leave.pdf`.

    Unlike its path, that is the same after the store is moved or restored. Other files have none.
    """
    if not is_upload(path):
        return None
    parts = PurePath(path).parts
    return "/".join(parts[parts.index(UPLOADS) + 2 :])  # past the scope's own folder
