"""The names under which chapters written for version 0.1 import the toolkit in `privex.book`."""

import sys

from privex.book import page, theme, words

for _module in (page, theme, words):
    sys.modules[_module.__name__.replace(".book.", ".report.")] = _module
