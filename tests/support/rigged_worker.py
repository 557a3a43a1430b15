"""The real worker, rigged for a test: python rigged_worker.py ORDER...

die STEP NTH       kill itself the nth time from now that it reaches a step
freeze STEP NTH    the same, but stop until it is woken
during WORK ORDER  carry out an order once a slice has done some "correction" or "seal"
fail-on ID         make Elo raise for the game with this id
set NAME NUMBER    change a constant, such as limits.POOLS
toil FILE          make each `pool` event burn the processor for as long as a file exists
without GUARD      switch off one of the things that the guarantees rest on
census             print how many engines are in memory
obey FILE          on SIGUSR1, carry out the order in a file
"""

import gc
import importlib
import itertools
import os
import signal
import sys
from pathlib import Path

from aiokafka import AIOKafkaProducer

from gradewire.cli.worker import worker
from gradewire.engine import processor
from gradewire.engine.partition import Engine
from gradewire.events.models import PoolEvent
from gradewire.kafka.clients import aiokafka_options
from gradewire.store import writer
from gradewire.systems import system_type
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
ONCE = {"upgrade": (writer.TableWriter, "set_format")}  # Steps that a running worker does not come back to.
SLICE_WORK = {
    "correction": (processor.PoolProcessor, "_run_slice"),
    "seal": (processor, "remove_sealed_rows"),
}


def signal_before(number, step, nth):
    owner, name = (STEPS | ONCE)[step]
    method, calls = getattr(owner, name), itertools.count(1)

    def rigged(*arguments):
        if next(calls) == int(nth):
            print(f"rigged: {number.name} before {step}", flush=True)
            os.kill(os.getpid(), number)
        return method(*arguments)

    setattr(owner, name, rigged)


def during(rest):
    work, _, order = rest.partition(" ")
    owner, name = SLICE_WORK[work]
    function = getattr(owner, name)

    def rigged(first, *arguments):
        function(first, *arguments)
        if work == "seal" or first.pool.meta.unfinished:
            setattr(owner, name, function)
            carry_out(order)

    setattr(owner, name, rigged)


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

    def slowly(engine, records, **options):
        if any(isinstance(record.item, PoolEvent) for record in records):
            print("rigged: toiling", flush=True)
            while Path(file).exists():
                sum(number * number for number in range(100_000))
        return run(engine, records, **options)

    Engine.run = slowly


def without(guard):
    start = Transactions.start

    async def start_a_plain_producer_too(transactions):
        transactions.plain = AIOKafkaProducer(**aiokafka_options(transactions._settings))
        await transactions.plain.start()
        await start(transactions)

    async def send_plainly(transactions, outbox):
        for (topic, partition), batches in outbox.batches.items():
            for batch in batches:
                await (await transactions.plain.send_batch(batch, topic, partition=partition))

    match guard:
        case "transaction":
            Transactions.start, Transactions.send = start_a_plain_producer_too, send_plainly
            Transactions.new_outbox = lambda transactions: Outbox(transactions.plain.create_batch)
        case "cursor-check":
            writer._GUARDED_WRITE = writer._GUARDED_WRITE.replace("then return 0 end", "then end")
            writer.TableWriter.check = writer.TableWriter.check_stamp = lambda *_: None
        case "silent-replay":
            Takeover.is_replay = lambda *_: False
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
    for given in sys.argv[1:]:
        carry_out(given)
    worker([])
