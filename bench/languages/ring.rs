//! `ring-rust THREADS SECONDS`: nanoseconds to pass a count to the next std::thread of a ring.

use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

fn main() {
    let argument = |index| std::env::args().nth(index).expect("arguments: THREADS SECONDS");
    let threads: u64 = argument(1).parse().unwrap();
    let duration = Duration::from_secs_f64(argument(2).parse().unwrap());

    let (first, mut last) = channel();
    for _ in 1..threads {
        let (output, next) = channel();
        let input = std::mem::replace(&mut last, next);
        std::thread::spawn(move || input.iter().try_for_each(|count: u64| output.send(count + 1)));
    }
    let lap = || {
        first.send(1).unwrap();
        assert_eq!(last.recv(), Ok(threads));
    };
    lap();
    let (start, mut passes) = (Instant::now(), 0);
    while start.elapsed() < duration {
        lap();
        passes += threads;
    }
    println!("{:.2}", start.elapsed().as_nanos() as f64 / passes as f64);
}
