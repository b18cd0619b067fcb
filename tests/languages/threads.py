"""A thread pool, sockets, child processes, a signal, and an event loop that other threads wake."""

import asyncio
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

THREADS = 50
barrier = threading.Barrier(THREADS)


def relay(index: int) -> int:
    barrier.wait()
    if index % 10 == 0:
        return int(subprocess.check_output(["echo", str(index)]))
    near, far = socket.socketpair()
    with near, far:
        sender = threading.Timer(0.001, far.sendall, [bytes([index])])
        sender.start()
        received = near.recv(1)
        sender.join()
    return received[0]


async def main() -> None:
    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()
    loop.add_signal_handler(signal.SIGUSR1, signalled.set)
    with ThreadPoolExecutor(THREADS) as pool:
        results = await asyncio.gather(*(loop.run_in_executor(pool, relay, i) for i in range(THREADS)))
        pool.submit(os.kill, os.getpid(), signal.SIGUSR1)
        await signalled.wait()
    print(sum(results))


asyncio.run(main())
