"""A model behind MLflow's `predict`. Saved models name `load`, so it must stay where it is."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from pipeline import model
from pipeline.errors import InputError


class Predictor:
    def __init__(self, fitted: model.Model) -> None:
        self._model = fitted

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            predictions = self._model.predict(rows).to_pandas().set_index(rows.index)
        except InputError as refusal:
            # MLflow's server passes on the message of this error alone.
            raise MlflowException.invalid_parameter_value(str(refusal)) from refusal
        # An undefined interval would be served as a bare NaN, which is not JSON.
        return (
            predictions.replace({np.nan: None})
            if predictions.isna().any(axis=None)
            else predictions
        )


def load(folder: str) -> Predictor:
    return Predictor(model.load(Path(folder)))
