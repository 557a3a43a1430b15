import time


def eventually(look, timeout=60):
    """The first true answer that `look` gives."""
    deadline = time.monotonic() + timeout
    while not (answer := look()):
        assert time.monotonic() < deadline, f"still {answer!r} after {timeout} s"
        time.sleep(0.1)
    return answer
