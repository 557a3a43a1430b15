"""The real worker, rigged for a test: python rigged_worker.py ORDER...

die STEP NTH       kill itself the nth time from now that it reaches a step
freeze STEP NTH    the same, but stop until it is woken
during WORK ORDER  carry out an order once a background job has done some "correction" or "seal"
fail-on ID         make Elo raise for the game with this id
set NAME NUMBER    change a constant, such as limits.POOLS
toil FILE          make each background step burn the processor for as long as a file exists
without GUARD      switch off one of the things that the guarantees rest on
census             print how many engines are in memory
obey FILE          on SIGUSR1, carry out the order in a file
"""

import contextvars
import gc
import importlib
import itertools
import os
import signal
import sys
from pathlib import Path

from aiokafka import AIOKafkaProducer

from gradewire.cli.worker import worker
from gradewire.engine.jobs import corrections, sealing
from gradewire.engine.partition import Engine
from gradewire.kafka.clients import aiokafka_options
from gradewire.kafka.homes import Homes
from gradewire.store import writer
from gradewire.systems import system_type
from gradewire.worker.recovery import Recovery
from gradewire.worker.takeover import Takeover
from gradewire.worker.transactions import Outbox, Transactions

STEPS = {
    "rate": (Takeover, "rate"),
    "publish": (Takeover, "publish"),
    "commit": (Transactions, "commit"),  # The records and the offset are sent, and the transaction is open.
    "store": (Takeover, "store"),  # Published, and not yet stored.
    "stage": (writer.TableWriter, "stage"),
    "apply": (writer.TableWriter, "apply"),  # The cursor has moved, and staged chunks remain.
}
ONCE = {  # Steps that a running worker does not come back to.
    "recover": (Recovery, "run"),  # The last owner's producer is fenced, and Redis is still that owner's.
    "restore": (writer.TableWriter, "load"),
    "copy": (Takeover, "_commit_from_thread"),  # Of an upgrade's rows, or of a changelog's first checkpoint.
    "mark": (Homes, "write"),
}
BACKGROUND_WORK = {"correction": corrections.Corrections, "seal": sealing.SealingJob}

is_taking_over = contextvars.ContextVar("is_taking_over", default=False)


def note_takeovers():
    """The empty batch that ends a takeover does not count as reaching a step."""
    start = Takeover.start

    async def noted(takeover):
        token = is_taking_over.set(True)
        try:
            await start(takeover)
        finally:
            is_taking_over.reset(token)

    Takeover.start = noted


def signal_before(number, step, nth):
    owner, name = (STEPS | ONCE)[step]
    method, calls = getattr(owner, name), itertools.count(1)

    def rigged(*arguments):
        if not (step in STEPS and is_taking_over.get()) and next(calls) == int(nth):
            print(f"rigged: {number.name} before {step}", flush=True)
            os.kill(os.getpid(), number)
        return method(*arguments)

    setattr(owner, name, rigged)


def during(rest):
    work, _, order = rest.partition(" ")
    job = BACKGROUND_WORK[work]
    step = job.step

    def rigged(self, budget):
        rows = step(self, budget)
        if rows and self.has_work():
            job.step = step
            carry_out(order)
        return rows

    job.step = rigged


def fail_on(id_):
    elo = system_type("elo")
    rate = elo.rate
    elo.rate = lambda rule, game, *rest: 1 / 0 if game.id == id_ else rate(rule, game, *rest)


def set_constant(name, number):
    module, _, constant = name.rpartition(".")
    module = importlib.import_module(f"gradewire.{module}")
    assert hasattr(module, constant)
    setattr(module, constant, int(number))


def toil(file):
    run = Engine.run

    def slowly(engine, records, budget):
        if engine.pools_with_work and not records:
            print("rigged: toiling", flush=True)
            while Path(file).exists():
                sum(number * number for number in range(100_000))
        return run(engine, records, budget)

    Engine.run = slowly


def without(guard):
    start, send, new_outbox = Transactions.start, Transactions.send, Transactions.new_outbox

    async def start_a_plain_producer_too(transactions):
        transactions.plain = AIOKafkaProducer(**aiokafka_options(transactions._settings))
        await transactions.plain.start()
        await start(transactions)

    async def send_plainly(transactions, outbox):
        for topic, partition in outbox.batches.keys() - {transactions._changelog}:
            for batch in outbox.batches.pop((topic, partition)):
                await (await transactions.plain.send_batch(batch, topic, partition=partition))
        await send(transactions, outbox)

    def new_plain_outbox(transactions):
        outbox, in_transaction = Outbox(transactions.plain.create_batch, None), new_outbox(transactions)

        def add_to_changelog(records):
            in_transaction.add_to_changelog(records)
            outbox.batches |= in_transaction.batches

        outbox.add_to_changelog = add_to_changelog
        return outbox

    match guard:
        case "transaction":
            Transactions.start, Transactions.send = start_a_plain_producer_too, send_plainly
            Transactions.new_outbox = new_plain_outbox
        case "cursor-check":
            writer._GUARDED_WRITE = writer._GUARDED_WRITE.replace("then return 0 end", "then end")
            writer.TableWriter.check = writer.TableWriter.check_stamp = lambda *_: None
        case "record-count":
            Recovery._has_missed_nothing = lambda *_: True
        case _:
            raise ValueError(guard)


def carry_out(order):
    verb, _, rest = order.partition(" ")
    match verb:
        case "die":
            signal_before(signal.SIGKILL, *rest.split())
        case "freeze":
            signal_before(signal.SIGSTOP, *rest.split())
        case "set":
            set_constant(*rest.split())
        case "census":
            print(f"rigged: {sum(type(one) is Engine for one in gc.get_objects())} engines", flush=True)
        case "obey":
            signal.signal(signal.SIGUSR1, lambda *_: carry_out(Path(rest).read_text()))
        case _:
            {"during": during, "fail-on": fail_on, "toil": toil, "without": without}[verb](rest)


if __name__ == "__main__":
    note_takeovers()
    for given in sys.argv[1:]:
        carry_out(given)
    worker([])
