"""Turn a saved model into an MLflow model.

The files are written here rather than by `mlflow.pyfunc.save_model`, so that an untracked run
gets the same folder without paying for MLflow's import.
"""

import io
import json
import platform
import uuid
import zipfile
from functools import cache
from importlib.metadata import requires, version
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from pipeline.tables.schema import Schema

_PACKAGE = Path(__file__).parents[1]
_NUMBER_OUTPUTS = ("prediction", "mean_low", "mean_high", "low", "high")

# orthofit is in no public index, so a requirement on it would fetch a stranger's package or none.
# The model carries the source instead.
_LOADER = '''\
"""Loads an orthofit model: with the installed orthofit, or else with the copy beside this file."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("orthofit.zip")))

from pipeline.tracking.pyfunc import load as _load_pyfunc
'''


def add_flavor(folder: Path, schema: Schema) -> None:
    description = {
        "flavors": {
            "python_function": {
                "loader_module": "orthofit_loader",
                "code": "code",
                "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
                "python_version": platform.python_version(),
            }
        },
        "mlflow_version": version("mlflow"),
        "model_uuid": uuid.uuid4().hex,
        "signature": _signature(schema),
        "metadata": {"inputs": {feature.name: feature.kind for feature in schema.features}},
    }
    (folder / "code").mkdir()
    (folder / "code" / "orthofit.zip").write_bytes(_source_archive())
    texts = {"MLmodel": yaml.safe_dump(description), "code/orthofit_loader.py": _LOADER}
    for name, text in (texts | _environment()).items():
        (folder / name).write_text(text, encoding="utf-8")


def _signature(schema: Schema) -> dict[str, str]:
    # Inputs are typed "any" because MLflow refuses an int64 column for "double", and for "string"
    # when a category is numbered. The model checks its inputs itself, as task=predict does.
    inputs = [
        {"type": "any", "name": feature.name, "required": feature.fill is None}
        for feature in schema.features
    ]
    suffixes = [f".{target}" for target in schema.targets] if len(schema.targets) > 1 else [""]
    outputs = [
        {"type": "double", "name": name + suffix, "required": name == "prediction"}
        for suffix in suffixes
        for name in _NUMBER_OUTPUTS
    ]
    outputs.append({"type": "boolean", "name": "extrapolated", "required": True})
    return {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs)}


@cache
def _environment() -> dict[str, str]:
    needs = map(Requirement, requires("orthofit") or [])
    pins = [f"{need.name}=={version(need.name)}" for need in needs if need.marker is None]
    python = platform.python_version()
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    conda = {
        "name": "orthofit-model",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pins}],
    }
    return {
        "requirements.txt": "\n".join(pins) + "\n",
        "python_env.yaml": yaml.safe_dump(virtualenv),
        "conda.yaml": yaml.safe_dump(conda),
    }


@cache
def _source_archive() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(_PACKAGE.rglob("*.py")):
            archive.write(file, file.relative_to(_PACKAGE.parent))
    return buffer.getvalue()
