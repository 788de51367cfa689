"""Reading pages and charts back."""

import re
from html.parser import HTMLParser

import numpy as np


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if text.strip() and self.lasttag != "style":
            self.texts.append(text)

    @property
    def text(self):
        return " ".join(self.texts)


def figure(page, title):
    return next(each for each in re.findall("<figure>.*?</figure>", page, re.S) if title in each)


def strokes(svg, colour):
    """The vertices of each path of this colour, in pixels from the top left."""
    paths = re.findall(rf'<path d="([^"]*)"[^>]*stroke: {colour}', svg)
    return [np.array(re.findall(r"-?[\d.]+", path), dtype=float).reshape(-1, 2) for path in paths]
