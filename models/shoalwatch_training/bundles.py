"""Writing a trained model as a bundle."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shoalwatch_models.bundle import CARD, MANIFEST, MODEL, TRAINED_ON, Manifest, load_bundle
from shoalwatch_sync.errors import InputError


def prepare_folder(folder: Path) -> Path:
    """Refuse, before any training, to write where it would destroy something. Returns the checkpoint's path."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; remove it, or name a new folder for the bundle")
    folder.parent.mkdir(parents=True, exist_ok=True)
    return folder.resolve().with_name(f"{folder.resolve().name}.checkpoint")


def write_bundle(folder: Path, model: bytes, kind: type[Manifest], card: str, **fields: Any) -> None:
    """Write the three files, and check that the agent would accept them."""
    manifest = kind(name=folder.resolve().name, sha256=hashlib.sha256(model).hexdigest(), **fields)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MODEL).write_bytes(model)
    # A device on 0.1.0 refuses a manifest with this field, and can use a detector only on a reef.
    unsaid = {"profiles"} if fields.get("profiles") == ["reef"] else None
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2, exclude=unsaid) + "\n", "utf-8")
    (folder / CARD).write_text(f"# {manifest.name} {manifest.version}\n\n{card.strip()}\n", "utf-8")
    load_bundle(folder, kind)


def write_trained_on(folder: Path, digests: Iterable[str]) -> None:
    (folder / TRAINED_ON).write_text("".join(f"{digest}\n" for digest in digests))
