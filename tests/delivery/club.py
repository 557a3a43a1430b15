"""A pool in memory that files are sent to."""

from gradewire.ingest.delivery.deliver import deliver, deliver_events
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.upload import Upload
from gradewire.ingest.delivery.usual_reading import remember_reading, with_usual_reading
from gradewire.ingest.formats.reading import read_bytes
from tests.support.rig import standing_results


class Club:
    def __init__(self):
        self.service = OfflineService()

    def send(self, *texts, name="results.csv", **options):
        """Send files in one command. A file is its text, or a name and a text. Returns the counts."""
        self._last = texts, options | {"name": name}
        asked = Upload(pool="p", **options)
        reading = with_usual_reading(asked.read_options(), self.service)
        named = [(name, text) if isinstance(text, str | bytes) else text for text in texts]
        files = [
            read_bytes(name, text.encode() if isinstance(text, str) else text, reading)
            for name, text in named
        ]
        self.report = deliver(files, self.service, asked.send_options())
        remember_reading(reading, self.report, self.service)
        return self.report.counts

    @property
    def question(self):
        return self.report.files[-1].question

    def answer(self, words=""):
        """Send the last file again, with the first answer whose label has these words."""
        texts, options = self._last
        chosen = next(answer for answer in self.question.answers if words in answer.label)
        return self.send(texts[-1], **options | chosen.options)

    def again(self):
        """Send the last file again, with its mapping but no answer on earlier files."""
        texts, options = self._last
        return self.send(*texts, **options | {"add": False, "replaces": None})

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
