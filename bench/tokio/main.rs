//! The main rows' work for Tokio: `tokio-peer WORK TASKS SECONDS` prints the figure of the pthreads program
//! of that name, and `tokio-peer http` is a server.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::Semaphore;
use tokio::time::sleep;

const QUEUE_SLOTS: usize = 16;
const WAIT: Duration = Duration::from_millis(10);
const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n";

/// Nanoseconds per run of the body. A macro, because a closure cannot await.
macro_rules! time_loop {
    ($duration:expr, $body:block) => {{
        $body
        let (start, mut elapsed, mut calls, mut batch) = (Instant::now(), Duration::ZERO, 0u64, 1);
        while elapsed < $duration {
            for _ in 0..batch $body
            calls += batch;
            let before = std::mem::replace(&mut elapsed, start.elapsed());
            if elapsed - before < Duration::from_millis(1) {
                batch *= 2;
            }
        }
        elapsed.as_nanos() as f64 / calls as f64
    }};
}

/// Written by one task only.
#[derive(Default)]
#[repr(align(64))]
struct Counter(AtomicU64);

impl Counter {
    fn count(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }
}

fn leak_many<T>(count: usize, make: impl FnMut() -> T) -> &'static [T] {
    Vec::leak(std::iter::repeat_with(make).take(count).collect())
}

fn read_clock(clock: libc::clockid_t) -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut now) }, 0);
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

async fn time_team(counters: &[Counter], clock: libc::clockid_t, duration: Duration) -> f64 {
    let sample = || (counters.iter().map(|counter| counter.0.load(Relaxed)).sum::<u64>(), read_clock(clock));
    sleep(duration / 4).await;
    let (first_operations, first_reading) = sample();
    sleep(duration).await;
    let (operations, reading) = sample();
    (reading - first_reading) / (operations - first_operations) as f64
}

async fn acquire(semaphore: &Semaphore) {
    semaphore.acquire().await.unwrap().forget();
}

async fn handoff(tasks: usize, duration: Duration) -> f64 {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let semaphores = leak_many(tasks, || Semaphore::new(0));
    let pass = move |member: usize| {
        assert_eq!(TURN.load(Relaxed), member);
        let next = if member + 1 < tasks { member + 1 } else { 0 };
        TURN.store(next, Relaxed);
        semaphores[next].add_permits(1);
    };
    for (member, semaphore) in semaphores.iter().enumerate().skip(1) {
        tokio::spawn(async move {
            loop {
                acquire(semaphore).await;
                pass(member);
            }
        });
    }
    time_loop!(duration, {
        pass(0);
        acquire(&semaphores[0]).await;
    }) / tasks as f64
}

async fn create(tasks: usize, duration: Duration) -> f64 {
    let mut handles = Vec::with_capacity(tasks);
    time_loop!(duration, {
        handles.extend((0..tasks).map(|i| tokio::spawn(async move { i + 1 })));
        for (i, handle) in handles.drain(..).enumerate() {
            assert_eq!(handle.await.unwrap(), i + 1);
        }
    }) / tasks as f64
}

/// Tokio has no channel with many receivers, so this is the usual pair of semaphores.
struct Queue {
    free: Semaphore,
    filled: Semaphore,
    items_and_taken: Mutex<(VecDeque<usize>, usize)>,
}

impl Queue {
    async fn put(&self) {
        acquire(&self.free).await;
        {
            let (items, taken) = &mut *self.items_and_taken.lock().unwrap();
            items.push_back(*taken + items.len());
        }
        self.filled.add_permits(1);
    }

    async fn take(&self) {
        acquire(&self.filled).await;
        {
            let (items, taken) = &mut *self.items_and_taken.lock().unwrap();
            assert_eq!(items.pop_front(), Some(*taken));
            *taken += 1;
        }
        self.free.add_permits(1);
    }
}

async fn queue(tasks: usize, duration: Duration) -> f64 {
    let queue: &Queue = Box::leak(Box::new(Queue {
        free: Semaphore::new(QUEUE_SLOTS),
        filled: Semaphore::new(0),
        items_and_taken: Mutex::default(),
    }));
    let counters = leak_many(tasks, Counter::default);
    for (member, taken) in counters.iter().enumerate() {
        tokio::spawn(async move {
            loop {
                if member % 2 == 0 {
                    queue.put().await;
                } else {
                    queue.take().await;
                    taken.count();
                }
            }
        });
    }
    time_team(counters, libc::CLOCK_MONOTONIC, duration).await
}

async fn sleepers(tasks: usize, duration: Duration) -> f64 {
    let counters = leak_many(tasks, Counter::default);
    for (member, sleeps) in counters.iter().enumerate() {
        tokio::spawn(async move {
            loop {
                let start = (member == 0).then(Instant::now);
                sleep(WAIT).await;
                assert!(start.map_or(true, |start| start.elapsed() >= WAIT));
                sleeps.count();
            }
        });
    }
    time_team(counters, libc::CLOCK_PROCESS_CPUTIME_ID, duration).await
}

fn memory_kib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let fields = status.lines().filter(|line| line.starts_with("VmRSS:") || line.starts_with("VmPTE:"));
    fields.map(|line| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()).sum()
}

async fn idle(tasks: usize) -> f64 {
    let before = memory_kib();
    let (began, never): &(_, _) = Box::leak(Box::new((Semaphore::new(0), Semaphore::new(0))));
    for _ in 0..tasks {
        tokio::spawn(async move {
            began.add_permits(1);
            acquire(never).await;
        });
    }
    began.acquire_many(tasks as u32).await.unwrap().forget();
    (memory_kib() - before) / tasks as f64
}

async fn serve(mut connection: TcpStream) -> std::io::Result<()> {
    connection.set_nodelay(true)?;
    let (mut buffer, mut newlines) = ([0; 1024], 0);
    loop {
        let count = connection.read(&mut buffer).await?;
        if count == 0 {
            return Ok(());
        }
        for &byte in &buffer[..count] {
            if byte != b'\r' {
                newlines = if byte == b'\n' { newlines + 1 } else { 0 };
            }
            if newlines == 2 {
                newlines = 0;
                connection.write_all(RESPONSE).await?;
            }
        }
    }
}

async fn http() -> ! {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    loop {
        tokio::spawn(serve(listener.accept().await.unwrap().0));
    }
}

async fn run(arguments: Vec<String>) -> f64 {
    let (work, tasks, duration) = match &arguments[..] {
        [work] if work == "http" => http().await,
        [work, tasks, seconds] => (work, tasks.parse().unwrap(), Duration::from_secs_f64(seconds.parse().unwrap())),
        _ => panic!("arguments: http, or WORK TASKS SECONDS"),
    };
    match work.as_str() {
        "handoff" => handoff(tasks, duration).await,
        "create" => create(tasks, duration).await,
        "queue" => queue(tasks, duration).await,
        "sleepers" => sleepers(tasks, duration).await,
        "idle" => idle(tasks).await,
        _ => panic!("no such work: {work}"),
    }
}

fn main() {
    let one_core = std::thread::available_parallelism().unwrap().get() == 1;
    let mut builder = if one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = builder.enable_all().build().unwrap();
    // As a task, so that the work starts on a worker and not on a thread outside the pool.
    let figure = runtime.block_on(runtime.spawn(run(std::env::args().skip(1).collect()))).unwrap();
    println!("{figure:.2}");
    std::process::exit(0);
}
