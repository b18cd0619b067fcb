// Channels, sockets, a barrier, names and a panic. Rust's locks make their own futex calls.
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{mpsc, Arc, Barrier};
use std::{panic, thread};

const THREADS: u8 = 50;

fn main() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let barrier = Arc::new(Barrier::new(THREADS.into()));
    let (sender, receiver) = mpsc::channel();
    for index in 0..THREADS {
        let (barrier, sender) = (barrier.clone(), sender.clone());
        let client = move || {
            barrier.wait();
            TcpStream::connect(address).unwrap().write_all(&[index]).unwrap();
        };
        thread::Builder::new().name(format!("client {}", index)).spawn(client).unwrap();
        let listener = listener.try_clone().unwrap();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            listener.accept().unwrap().0.read_to_end(&mut bytes).unwrap();
            sender.send(u32::from(bytes[0])).unwrap();
        });
    }
    drop(sender);
    panic::set_hook(Box::new(|_| {}));
    assert!(thread::spawn(|| panic!()).join().is_err());
    println!("{}", receiver.iter().sum::<u32>());
}
