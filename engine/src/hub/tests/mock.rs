//! A hub on loopback, with its storage on a second port.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY as SHA1, SHA256, digest};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    pub path: String,
    pub at_storage: bool,
    pub authorization: Option<String>,
    pub from: Option<usize>,
}

impl Asked {
    pub fn is(&self, method: &str, file: &str) -> bool {
        self.method == method && self.path.ends_with(&format!("/{file}"))
    }
}

#[derive(Default)]
pub struct Answer {
    pub status: u16,
    pub headers: BTreeMap<&'static str, String>,
    pub body: Vec<u8>,
    /// Keeps the connection open after the body. With a status of 0, nothing is sent first.
    pub stalls: bool,
}

impl Answer {
    pub fn new(status: u16, body: &[u8]) -> Self {
        Answer { status, body: body.to_vec(), ..Answer::default() }
            .with("content-length", body.len())
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string());
        self
    }
}

type Fault = Box<dyn FnMut(&Asked, &mut Answer) + Send>;

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Vec<u8>>,
    pub log: Vec<Asked>,
    /// Changes each answer before it is sent.
    pub fault: Option<Fault>,
    storage: String,
}

pub struct Mock {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start(files: BTreeMap<String, Vec<u8>>) -> Self {
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let [address, storage] = [false, true].map(|at_storage| {
            let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::clone(&state));
            let address = format!("http://{}", listener.local_addr().unwrap());
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let state = Arc::clone(&state);
                    thread::spawn(move || serve(&stream, at_storage, &state));
                }
            });
            address
        });
        state.lock().unwrap().storage = storage;
        Mock { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// The name that the hub gives to a file's contents.
pub fn etag(name: &str, bytes: &[u8]) -> String {
    let hash = if name.ends_with(".safetensors") {
        digest(&SHA256, bytes)
    } else {
        digest(&SHA1, &[format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat())
    };
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn serve(mut stream: &TcpStream, at_storage: bool, state: &Mutex<State>) -> Option<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name));
    let mut words = lines.first()?.split(' ').map(str::to_owned);
    let asked = Asked {
        method: words.next()?,
        path: words.next()?,
        at_storage,
        authorization: header("authorization: ").map(str::to_owned),
        from: header("range: bytes=").and_then(|range| range.trim_end_matches('-').parse().ok()),
    };
    let answer = {
        let mut state = state.lock().unwrap();
        let mut answer = state.answer(&asked);
        if let Some(fault) = &mut state.fault {
            fault(&asked, &mut answer);
        }
        state.log.push(asked.clone());
        answer
    };
    if answer.status != 0 {
        let headers: String = answer.headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
        let head = format!("HTTP/1.1 {} Mock\r\nconnection: close\r\n{headers}\r\n", answer.status);
        let body = if asked.method == "GET" { &answer.body[..] } else { &[] };
        stream.write_all(&[head.as_bytes(), body].concat()).ok()?;
    }
    answer.stalls.then(|| stream.read_exact(&mut [0]).ok())?
}

impl State {
    /// As the hub does, this redirects weights to its storage, and small files within itself.
    fn answer(&self, asked: &Asked) -> Answer {
        let in_commit = asked.path.split_once("/resolve/").and_then(|(_, it)| it.split_once('/'));
        let name = in_commit.map_or(asked.path.trim_start_matches("/contents/"), |(_, name)| name);
        let name = name.replace("%20", " ");
        let Some(bytes) = self.files.get(&name) else {
            return Answer::new(404, b"Entry not found").with("x-error-code", "EntryNotFound");
        };
        if asked.path.contains("/resolve/") {
            let place = format!("/contents/{}", name.replace(' ', "%20"));
            let found = Answer::new(302, b"Found").with("x-repo-commit", COMMIT);
            let found = found.with("x-linked-etag", format!("\"{}\"", etag(&name, bytes)));
            return if name.ends_with(".safetensors") {
                found
                    .with("location", self.storage.clone() + &place)
                    .with("x-linked-size", bytes.len())
            } else {
                found.with("location", place)
            };
        }
        match asked.from {
            None => Answer::new(200, bytes).with("etag", "f".repeat(64)),
            Some(from) if from >= bytes.len() => Answer::new(416, b""),
            Some(from) => Answer::new(206, &bytes[from..])
                .with("content-range", format!("bytes {from}-{}/{}", bytes.len() - 1, bytes.len())),
        }
    }
}
