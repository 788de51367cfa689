"""A predictor on disk: its structure as JSON, and its arrays beside it. Nothing is pickled."""

import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from pipeline.bases.expansion import Expansion
from pipeline.bases.fourier import Waves
from pipeline.bases.indicators import Indicators
from pipeline.bases.linear import Lines
from pipeline.bases.polynomial import Powers
from pipeline.bases.product import Crossed
from pipeline.bases.rbf.gaussians import Gaussians
from pipeline.bases.rbf.levelled import Levelled
from pipeline.bases.spline.bsplines import BSplines
from pipeline.core.arrays import Array
from pipeline.core.covariance import Covariance
from pipeline.core.solution import Unseen
from pipeline.design import Design
from pipeline.errors import InputError
from pipeline.stages.predict import Predictor
from pipeline.tables.schema import Feature, Schema

FORMAT_VERSION = 1
STRUCTURE, ARRAYS = "model.json", "arrays.npz"

# These names and the fields of these classes are the format. Changing one needs a new version and
# a migration. Any other expansion is saved under its import path.
_KINDS = {
    kind.__name__: kind
    for kind in (
        *(Predictor, Design, Schema, Feature, Covariance, Unseen),
        *(Lines, Indicators, Powers, BSplines, Waves, Gaussians, Levelled, Crossed),
    )
}


def write(predictor: Predictor, folder: Path) -> None:
    arrays: dict[str, Any] = {}
    saved = {"format_version": FORMAT_VERSION, "model": _encode(predictor, arrays)}
    folder.mkdir(parents=True)
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    text = json.dumps(saved, ensure_ascii=False, allow_nan=False)
    (folder / STRUCTURE).write_text(text, encoding="utf-8")


def read(folder: Path) -> Predictor:
    if not (folder / STRUCTURE).is_file():
        raise InputError(f"{folder} holds no saved model: there is no {STRUCTURE} in it.")
    try:
        saved = json.loads((folder / STRUCTURE).read_text(encoding="utf-8"))
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The model in {folder} has format version {saved['format_version']}, and this "
                f"orthofit reads up to version {FORMAT_VERSION}. Upgrade orthofit to load it."
            )
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            return _decode(saved["model"], arrays)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"The model in {folder} is damaged: {error!r}.") from error


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    if is_dataclass(value):
        kind = type(value)
        name = (
            kind.__name__ if kind in _KINDS.values() else f"{kind.__module__}:{kind.__qualname__}"
        )
        values = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
        return {"kind": name, "fields": {key: _encode(v, arrays) for key, v in values.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    kind = _KINDS.get(value["kind"]) or _own_expansion(value["kind"])
    return kind(**{key: _decode(item, arrays) for key, item in value["fields"].items()})


def _own_expansion(path: str) -> type:
    try:
        kind = resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"This model uses the basis {path}, which cannot be imported: {error}. "
            "Put its module in the working folder or on PYTHONPATH."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Expansion)):
        raise InputError(f"This model names {path}, which is not an Expansion.")
    return kind
