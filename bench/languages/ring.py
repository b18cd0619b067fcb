"""`ring.py THREADS SECONDS`: nanoseconds to pass a count to the next Python thread of a ring."""

import sys
import threading
import time
from queue import SimpleQueue


def forward(source: "SimpleQueue[int]", destination: "SimpleQueue[int]") -> None:
    while True:
        destination.put(source.get() + 1)


def main(threads: int, seconds: float) -> None:
    boxes: list[SimpleQueue[int]] = [SimpleQueue() for _ in range(threads)]
    for source, destination in zip(boxes, boxes[1:]):
        threading.Thread(target=forward, args=(source, destination), daemon=True).start()

    def lap() -> None:
        boxes[0].put(1)
        if boxes[-1].get() != threads:
            sys.exit("the count is wrong")

    lap()
    start, passes = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < seconds:
        lap()
        passes += threads
    print(f"{elapsed * 1e9 / passes:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
