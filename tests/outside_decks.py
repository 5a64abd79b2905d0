"""Other people's DRC decks, fetched by hash and run under Debian's KLayout."""

import subprocess
from pathlib import Path

from klayout import rdb

from hamvlsi.pdk.sources import write_bytes


def fetched(wheel, member):
    path = wheel.folder("decks") / Path(member).name
    if not path.exists():
        with wheel.opened() as archive:
            write_bytes(path, archive.read(member))
    return path


def findings(deck, report_path, **settings):
    """Yields each item of the deck's report, after the name of its rule."""
    options = [word for key, value in settings.items() for word in ("-rd", f"{key}={value}")]
    subprocess.run(["klayout", "-b", "-r", deck, *options], check=True, capture_output=True)
    report = rdb.ReportDatabase()
    report.load(str(report_path))
    assert len(list(report.each_category())) > 100, "the deck ran no rules"
    for item in report.each_item():
        yield report.category_by_id(item.category_id()).name(), item
