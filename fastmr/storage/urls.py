"""The files that a URL stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastmr.storage import listing
from fastmr.storage.remote import Remote, is_passing
from fastmr.storage.remote_file import RemoteFile
from fastmr.storage.stored_file import StoredFile
from fastmr.storage.web_file import WebFile


def files_at(
    url: str, storage_options: Mapping[str, Any] | None
) -> tuple[Sequence[StoredFile] | None, bool]:
    """The files, or None if it matches nothing; and whether it is a glob."""
    remote = Remote(url, storage_options)
    try:
        return [WebFile(remote)] if remote.is_http else _at(remote, url[-1] == "/"), False
    except OSError as error:
        if not remote.has_wildcard or is_passing(error):
            raise
    found = listing.files_matching(remote).items()
    files = [
        WebFile(remote.at(path)) if remote.is_http else RemoteFile(remote.at(path), info)
        for path, info in found
    ]
    return files or None, True


def _at(remote: Remote, is_folder: bool) -> list[RemoteFile]:
    """On a store, one name may be both an object and a prefix."""
    info = remote.info()
    if info["type"] == "file" and (not remote.is_object_store or (info["size"] and not is_folder)):
        return [RemoteFile(remote, info)]
    return [RemoteFile(remote.at(path), info) for path, info in listing.files_under(remote).items()]
