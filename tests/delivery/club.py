"""A pool in memory that files are sent to."""

from gradewire.ingest.delivery.deliver import deliver, deliver_events
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.formats.items import ReadOptions
from gradewire.ingest.formats.reading import read_bytes
from tests.support.rig import standing_results


class Club:
    def __init__(self):
        self.service = OfflineService()

    def send(self, *texts, name="results.csv", system=None, **options):
        """Send files in one command. A file is its text, or a name and a text. Returns the counts."""
        named = [(name, text) if isinstance(text, str | bytes) else text for text in texts]
        files = [
            read_bytes(
                name, text.encode() if isinstance(text, str) else text, ReadOptions(pool="p", **options)
            )
            for name, text in named
        ]
        self.report = deliver(files, self.service, SendOptions(system))
        return self.report.counts

    def tell(self, *events):
        return deliver_events([{"pool": "p"} | event for event in events], self.service).counts

    def receipts(self, status):
        return [one for file in self.report.files for one in file.receipts if one.status == status]

    def reasons(self, status):
        return [receipt.reason for receipt in self.receipts(status)]

    @property
    def warning(self):
        (receipt,) = self.receipts("warning")
        return receipt

    @property
    def view(self):
        return self.service.view("p")

    @property
    def results(self):
        return standing_results(self.view)

    @property
    def grades(self):
        current = {player.id: player.current for player in self.view.players()}
        return {id_: (round(grade.grade, 2), grade.played) for id_, grade in current.items() if grade}


def sheet(*rows, headings="date,white,black,result"):
    """A row's cells are parted by spaces. A number in a column of dates is that day of May 2025."""
    dated = [heading == "date" for heading in headings.split(",")]
    lines = (
        ",".join(
            f"2025-05-{int(cell):02}" if is_date else cell
            for cell, is_date in zip(row.split(), dated, strict=True)
        )
        for row in rows
    )
    return "\n".join([headings, *lines, ""])
