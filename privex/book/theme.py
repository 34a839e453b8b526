"""The look of a chapter's figures, which is that of the reports."""

from privex.study.theme import (
    COLOURS,
    GREY,
    WIDTH,
    legend,
    literal,
    log_scale,
    panels,
    style,
    use_theme,
)

__all__ = [
    "COLOURS",
    "GREY",
    "WIDTH",
    "legend",
    "literal",
    "log_scale",
    "panels",
    "style",
    "use_theme",
]
