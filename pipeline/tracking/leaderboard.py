"""Links that open MLflow's UI on a ranked table.

On its own the UI opens on an empty page, and its table of runs shows no metrics. A view saved as
an experiment tag changes both. MLflow does not document that tag, so a browser test guards it.
"""

import json

from mlflow.entities import Run

from pipeline.tracking.lookup import finished_fits
from pipeline.tracking.record import GROUP_TAG, GROUP_TITLE_TAG
from pipeline.tracking.store import Store

MOST_LINKS = 8

# In pixels. A cell that is too narrow cuts the exponent off a number such as 1.2e-16.
_COLUMN_WIDTHS = {
    "attributes.`Run Name`": 270,
    "runDateAndNestInfo": 140,
    "params.`basis`": 100,
    "params.`solver`": 80,
    "metrics.`loo_rmse`": 175,
    "metrics.`test_rmse`": 175,
    "metrics.`trusted_digits`": 130,
    "metrics.`log10_condition`": 140,
    "metrics.`orthogonality`": 195,
}


def save_views(store: Store, experiment: str | None) -> list[tuple[str, str]]:
    """Save a view for each of the groups run most recently. Returns titles and URL paths."""
    newest: dict[tuple[str, str], Run] = {}
    for run in finished_fits(store, experiment):
        newest.setdefault((run.info.experiment_id, run.data.tags[GROUP_TAG]), run)
        if len(newest) == MOST_LINKS:
            break
    return [(run.data.tags[GROUP_TITLE_TAG], _save_view(store, run)) for run in newest.values()]


def _save_view(store: Store, run: Run) -> str:
    group, experiment_id = run.data.tags[GROUP_TAG], run.info.experiment_id
    view = {
        "searchFilter": f"tags.`{GROUP_TAG}` = '{group}' AND attributes.status = 'FINISHED'",
        "selectedColumns": [key for key in _COLUMN_WIDTHS if key.startswith(("params", "metrics"))],
        "columnOrder": list(_COLUMN_WIDTHS),
        "columnWidths": _COLUMN_WIDTHS,
        "orderByKey": "metrics.`loo_rmse`",
        "orderByAsc": True,
    }
    store.client.set_experiment_tag(
        experiment_id, f"mlflow.sharedViewState.{group}", json.dumps(view)
    )
    query = f"workflowType=machine_learning&viewStateShareKey={group}"
    return f"/#/experiments/{experiment_id}/runs?{query}"
