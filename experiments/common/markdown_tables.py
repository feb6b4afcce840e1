"""Print the experiments' results as Markdown."""

from typing import Any

import pandas as pd


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    """Print a table under a heading. Its index is shown unless it only numbers the rows."""
    if table.index.name or table.index.dtype.kind != "i":
        table = table.rename_axis([name or "" for name in table.index.names]).reset_index(allow_duplicates=True)
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    print(f"\n## {title}\n")
    for row in rows:
        print("|", " | ".join(_cell(value, digits) for value in row), "|", flush=True)


def _cell(value: Any, digits: int) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.{digits}f}" if isinstance(value, float) else str(value).replace("|", "\\|")
