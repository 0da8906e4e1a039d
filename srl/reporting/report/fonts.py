"""A small font for the charts: each PDF cuts its font down anew, which is slow for all of DejaVu Sans."""

import atexit
import functools
import re
import shutil
import tempfile
from pathlib import Path

from fontTools import subset
from matplotlib import font_manager

FAMILY = "DejaVuSansLatin"
CHARACTERS = "".join(map(chr, range(ord(" "), ord("~") + 1))) + "²−"


@functools.cache
def font_families() -> list[str]:
    """For matplotlib's `font.family`. Other characters fall back to the whole font."""
    dropped = ["FFTM", "MATH", "GDEF", "GPOS", "GSUB"]
    options = subset.Options(glyph_names=True, drop_tables=dropped, legacy_kern=True, hinting=False)
    font = subset.load_font(font_manager.findfont("DejaVu Sans"), options)
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=CHARACTERS)
    subsetter.subset(font)
    for record in font["name"].names:
        record.string = re.sub("DejaVu ?Sans", FAMILY, record.toUnicode())
    folder = tempfile.mkdtemp()  # a forked child would free a TemporaryDirectory, and so delete it
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    font.save(path := Path(folder, "latin.ttf"))
    font_manager.fontManager.addfont(path)
    return [FAMILY, "sans-serif"]
