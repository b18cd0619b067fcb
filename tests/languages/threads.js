// Worker threads, Atomics.wait, libuv's thread pool and a child process.
const { execFile } = require('child_process');
const { once } = require('events');
const { promisify } = require('util');
const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');
const zlib = require('zlib');

const ITEMS = 50;
const WORKERS = 2;

async function work({ first, gate }) {
  Atomics.wait(gate, 0, 0);
  let sum = 0;
  for (let item = first; item < ITEMS; item += WORKERS) {
    const packed = await promisify(zlib.gzip)(String(item));
    sum += Number(await promisify(zlib.gunzip)(packed));
  }
  parentPort.postMessage(sum);
}

async function main() {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const replies = Array.from({ length: WORKERS }, (_, first) =>
    once(new Worker(__filename, { workerData: { first, gate } }), 'message'));
  await promisify(execFile)('true');
  Atomics.store(gate, 0, 1);
  Atomics.notify(gate, 0);
  console.log((await Promise.all(replies)).reduce((sum, [part]) => sum + part, 0));
}

if (isMainThread) main();
else work(workerData);
