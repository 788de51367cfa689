"""Which store is meant, and how to speak of it without giving its password away."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from pipeline.errors import InputError

HIDDEN = "***"

_SQLITE = "sqlite:///"
_PASSWORD = re.compile(r"(://[^\s:/]*:)\S*@")
_TOKEN = re.compile(r"(https?://)[^\s:/]+@")
_QUERY = re.compile(r"(://[^\s?]*\?)(\S+)")
_QUERY_VALUE = re.compile(r"=[^&'\"]+")


class TrackingError(RuntimeError):
    """The store could not be reached, or did not take what it was sent."""


class Unreachable(TrackingError):
    """The server is silent, so there is no point in waiting for it a second time."""


def resolve_uri(uri: str | None) -> str:
    """The tracking URI in force, in a form that does not depend on the working folder."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or "mlflow.db"
    file = sqlite_file(uri)
    if file is None:
        if uri.startswith("file:") or ("://" not in uri and uri != "databricks"):
            raise InputError(
                f"MLflow keeps no runs in a folder such as {uri}. Set tracking.uri to a file "
                "whose name ends in .db, or to the URI of a database or a server."
            )
        return uri
    _, mark, options = uri.partition("?")
    return sqlite_uri(file.expanduser().absolute()) + mark + options


def sqlite_file(uri: str) -> Path | None:
    if uri.startswith(_SQLITE):
        return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))
    if "://" not in uri and uri.endswith((".db", ".sqlite")):
        return Path(uri)
    return None


def sqlite_uri(file: Path) -> str:
    return _SQLITE + quote(file.as_posix(), safe="/:")


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def is_absent(uri: str) -> bool:
    """Whether this is an embedded store that no run has created yet."""
    file = sqlite_file(uri)
    return file is not None and not file.exists()


def display(uri: str) -> str:
    return str(sqlite_file(uri) or redact(uri))


def redact(text: str) -> str:
    """Hide the password, token and query values of every URI in the text."""
    text = _PASSWORD.sub(rf"\1{HIDDEN}@", text)
    text = _TOKEN.sub(rf"\1{HIDDEN}@", text)
    return _QUERY.sub(lambda uri: uri[1] + _QUERY_VALUE.sub(f"={HIDDEN}", uri[2]), text)
