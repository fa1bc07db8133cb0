"""What the reports of profile() and quantize() share."""

import dataclasses
import html
from typing import Any


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    _json: str
    _text: str
    _html: str

    def to_json(self) -> str:
        """What the command writes with --format json."""
        return self._json

    def to_html(self) -> str:
        """One page that needs no network. A notebook shows it in place of the text."""
        return self._html

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self._html)}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


def data_frame(rows: list[dict[str, Any]]) -> Any:  # noqa: ANN401
    import pandas

    return pandas.DataFrame(rows)
